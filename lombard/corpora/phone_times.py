"""Phones in time, in the JSON files of Lombard Grid."""

import json
from pathlib import Path

from lombard.errors import InputError
from lombard.files import read_text
from lombard.units import Seconds

TimedPhone = tuple[str, Seconds, Seconds]
_SILENCE = "SIL"


def read_phone_times(path: Path) -> list[TimedPhone]:
    """(phone, start, end), without silences and without the marks of place in a word."""
    try:
        (listed,) = json.loads(read_text(path)).values()
        phones = [
            (
                row["phone"].partition("_")[0],
                float(row["offset"]),
                float(row["offset"]) + float(row["duration"]),
            )
            for row in listed
        ]
        if not all(0 <= start < end for _, start, end in phones):
            raise ValueError("a phone has no duration")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a phone alignment ({error!r}). Replace it.") from error
    return [each for each in phones if each[0] != _SILENCE]
