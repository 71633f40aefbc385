"""The errors that are shown to a user without a traceback."""

import re
from collections.abc import Iterable


class InputError(Exception):
    """Bad files or settings. The message names the cause and the remedy, and needs no traceback."""


class WriteError(InputError):
    """Writing failed midway, as on a full disk. What was finished is kept."""


class WorkerError(Exception):
    """A worker process failed, and no other could finish its work."""


def name_some(names: Iterable[object], at_most: int = 5) -> str:
    """List the first few names for a message: ``a, b, c and 12 more``."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - at_most} more" if len(listed) > at_most else ""
    return ", ".join(listed[:at_most]) + rest


def require_between(name: str, value: float, least: float, most: float) -> None:
    """Refuse a setting that is out of range, or not a number."""
    if not least <= value <= most:
        raise InputError(f"`{name}` is {value}. Set it from {least:g} to {most:g}.")


def require_patterns(patterns: Iterable[str | None]) -> None:
    """Refuse a setting that is not a regular expression."""
    for pattern in filter(None, patterns):
        try:
            re.compile(pattern)
        except re.error as error:
            raise InputError(
                f"{pattern!r} is not a regular expression ({error}). Put \\ before any sign "
                "that stands for itself."
            ) from error
