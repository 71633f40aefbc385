"""CSV files that open in a spreadsheet without their text turning into formulas."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from lombard.errors import InputError
from lombard.files import atomic_write

_ENCODING = "utf-8-sig"  # Without the byte-order mark, Excel assumes a legacy code page.

# Text that looks guarded already gets another guard, so that removing one is always right.
_GUARD = "'"
_NEEDS_GUARD = re.compile(r"'*(\s*[=+\-@]|[\t\r\n])")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table. Text that could start a formula gets a leading apostrophe; numbers do not."""
    columns = [map(_cell, table[name].tolist()) for name in table.columns]
    with atomic_write(path) as partial, partial.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, table.columns))
        writer.writerows(zip(*columns, strict=True))


def read_csv(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells, as first given, of each row that is not blank."""
    try:
        # Not `files.read_text`, which would alter a line break inside a cell.
        with path.open(encoding=_ENCODING, newline="") as file:
            reader = csv.reader(file, strict=True)
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield reader.line_num, [_unguarded(cell) for cell in cells]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeError, csv.Error) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Save it as CSV in UTF-8, with commas between columns."
        ) from error


def read_table(path: Path, columns: Mapping[str, type]) -> pd.DataFrame | None:
    """These columns, of text or floats, of a file that a run wrote; None if there are no rows."""
    if not path.is_file():
        return None
    try:
        header, *rows = (cells for _, cells in read_csv(path))
        table = pd.DataFrame(rows, columns=header)[list(columns)]
        numbers = [name for name, kind in columns.items() if kind is float]
        table[numbers] = table[numbers].replace("", math.nan).astype(float)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Run the study again.") from error
    return table if len(table) else None


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _GUARD + value if _NEEDS_GUARD.match(value) else value
    if isinstance(value, float):
        return "" if pd.isna(value) else repr(value).removesuffix(".0")
    return value


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith(_GUARD) and _NEEDS_GUARD.match(cell, 1) else cell
