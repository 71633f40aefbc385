"""Testing a recogniser that the user already has."""
