"""The error that a user can put right."""

from collections.abc import Iterable


class InputError(Exception):
    """Bad files or settings. The message names the cause and the remedy, and needs no traceback."""


def name_some(names: Iterable[object], at_most: int = 5) -> str:
    """List the first few names for a message: ``a, b, c and 12 more``."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - at_most} more" if len(listed) > at_most else ""
    return ", ".join(listed[:at_most]) + rest
