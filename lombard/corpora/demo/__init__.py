"""An offline, synthetic stand-in for Lombard Grid."""
