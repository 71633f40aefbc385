"""Turning plain speech into Lombard-style speech."""
