"""results.csv: one row for each tested utterance, with a checksum that shows any edit."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lombard.analysis.summary import check_rows
from lombard.errors import InputError, name_some
from lombard.report.spreadsheet import read_csv, write_csv

RESULTS_FILE = "results.csv"
RESULT_COLUMNS: dict[str, type] = {
    "train_condition": str,
    "test_condition": str,
    "modality": str,
    "task": str,
    "grammar_weight": float,
    "mllr": str,
    "snr_db": float,
    "fold": int,
    "speaker": str,
    "utterance": str,
    "reference": str,
    "hypothesis": str,
    "scored": int,
    "errors": int,
    "adaptation": str,
    "synthetic": bool,
}
_CHECKSUM = "checksum"
RESTORE = "Restore the file, or run the study again to write it afresh."


def write_results(folder: Path, results: pd.DataFrame) -> None:
    """Write results.csv: the `RESULT_COLUMNS`, and a checksum of each row."""
    if results.empty:
        results = pd.DataFrame(columns=list(RESULT_COLUMNS))
    if set(results.columns) != set(RESULT_COLUMNS):
        raise ValueError(f"results need the columns {list(RESULT_COLUMNS)}, not {list(results)}")
    check_rows(results)
    results = results[list(RESULT_COLUMNS)].astype(RESULT_COLUMNS)
    rows = zip(*(results[name].tolist() for name in RESULT_COLUMNS), strict=True)
    checksums = [_checksum(row, len(results)) for row in rows]
    write_csv(folder / RESULTS_FILE, results.assign(**{_CHECKSUM: checksums}))


def read_results(folder: Path) -> pd.DataFrame:
    """Return the rows as they were written, or refuse a file whose values have been altered."""
    path = folder / RESULTS_FILE
    lines = read_csv(path)
    _, header = next(lines, (0, []))
    header = [name.strip().lower() for name in header]
    if missing := [name for name in RESULT_COLUMNS if header.count(name) != 1]:
        raise InputError(
            f"The first line of {path} must name each column once, with commas between them, but "
            f"does not name {name_some(missing)} once. {RESTORE}"
        )
    rows = []
    body = list(lines)
    for line, cells in body:
        try:
            if len(cells) < len(header) or any(cells[len(header) :]):
                raise ValueError(f"it has {len(cells)} cells, for {len(header)} columns")
            rows.append(_parse_row(dict(zip(header, cells, strict=False)), len(body)))
        except ValueError as error:
            raise InputError(f"Cannot use line {line} of {path}: {error}. {RESTORE}") from error
    return pd.DataFrame(rows, columns=list(RESULT_COLUMNS)).astype(RESULT_COLUMNS)


def lacks_checksums(folder: Path) -> bool:
    """Whether results.csv is there without its checksum column, as after an edit on purpose."""
    if not (folder / RESULTS_FILE).is_file():
        return False
    with (folder / RESULTS_FILE).open("rb") as file:
        return _CHECKSUM.encode() not in file.readline().lower()


def _parse_row(cells: dict[str, str], rows: int) -> list[Any]:
    row = []
    for name, kind in RESULT_COLUMNS.items():
        try:
            row.append(_PARSERS[kind](cells[name]))
        except (KeyError, ValueError):
            raise ValueError(f"{cells[name]!r} is not a value for {name}") from None
    if _CHECKSUM in cells:
        _verify(cells[_CHECKSUM].strip().lower(), row, rows)
    return row


def _parse_int(cell: str) -> int:
    number = float(cell)
    if not number.is_integer():
        raise ValueError(cell)
    return int(number)


def _parse_bool(cell: str) -> bool:
    return {"true": True, "false": False}[cell.strip().lower()]


_PARSERS: dict[type, Callable[[str], Any]] = {
    str: str,
    int: _parse_int,
    float: float,
    bool: _parse_bool,
}


def _checksum(row: Sequence[object], rows: int) -> str:
    """A digest of the row's values, then the number of rows in its file: ``x1c291ca3/5400``."""
    # Adding 0.0 turns -0.0 into 0.0, as a spreadsheet does.
    text = "\x1f".join([str(value + 0.0 if isinstance(value, float) else value) for value in row])
    return f"x{zlib.crc32(text.encode()):08x}/{rows}"


def _verify(stored: str, row: Sequence[object], rows: int) -> None:
    if stored == _checksum(row, rows):
        return
    written_rows = stored.partition("/")[2]
    if written_rows.isdecimal() and stored == _checksum(row, int(written_rows)):
        fault = f"it was written as one of {written_rows} rows, and the file now has {rows}"
    else:
        fault = "it has changed since it was written, as when a spreadsheet saves 007 as 7"
    raise ValueError(f"{fault} (if the change is meant, delete the {_CHECKSUM} column)")
