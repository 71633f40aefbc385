"""Reading a CSV or TSV file as a spreadsheet saves it. Every cell stays text."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lombard.errors import InputError
from lombard.files import read_text

WORKBOOKS = (".xlsx", ".xls", ".ods")
DELIMITERS = "\t,;|"
# Titles and notes may come before the header.
HEADER_SEARCH_ROWS = 20
MISSPELLING_SIMILARITY = 0.75
# Headings that mean a column, and would lose it if they were passed over as notes.
SYNONYMS = {
    "sex": "gender",
    "talker": "speaker",
    "spk": "speaker",
    "spkr": "speaker",
    "begin": "start",
    "onset": "start",
    "stop": "end",
    "offset": "start end",  # With a duration, or with an onset.
    "dur": "duration",
    "length": "duration",
    "set": "split",
    "subset": "split",
    "partition": "split",
}
# Common headings that are spelt like a column, and mean something else.
UNRELATED = {"take", "mask", "room"}
QUALIFIED = re.compile(r"(?:recording_|inducing_)?(.+?)(?:_?(?:id|name|time|s|sec|ms|db|spl))*")


@dataclass(frozen=True)
class Sheet:
    """`rows` holds the non-empty cells of the known columns, by row number in the file."""

    rows: dict[int, dict[str, str]]
    columns: tuple[str, ...]
    problems: list[str]


def read_sheet(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str],
    encoding: str,
    lower_case: bool = False,
) -> Sheet:
    """Read the table whose header has the `required` columns. Unrelated columns are ignored.

    With `lower_case`, so is `X_0` if there is an `x_0`.
    """
    if path.suffix.lower() in WORKBOOKS:
        raise InputError(f"{path} is a workbook. Save its sheet as CSV (UTF-8), and name that.")
    text = unicodedata.normalize("NFC", read_text(path, encoding))
    records = _from_header(text, required, path)
    header_number, header = next(records)
    names = [_column_name(cell) for cell in header]
    if lower_case:
        exact = set(header)
        names = [
            "" if n != cell and n in exact else n for n, cell in zip(names, header, strict=True)
        ]
    known = (*required, *optional)
    problems = [f"row {header_number}: {problem}" for problem in _check_header(names, known)]

    width = max(index for index, heading in enumerate(header) if heading) + 1
    rows = {}
    for number, cells in records:
        if not any(cells) or [_column_name(cell) for cell in cells] == names:
            continue
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        if any(cells[width:]):
            problems.append(
                f"row {number}: a cell lies under no heading; quote any text that holds the "
                "separator"
            )
        else:
            pairs = zip(names, cells, strict=False)
            rows[number] = {name: cell for name, cell in pairs if name in known and cell}
    if not rows and not problems:
        raise InputError(f"{path} has no rows below its header. Add some.")
    return Sheet(rows, tuple(name for name in names if name in known), problems)


def _column_name(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def _records(
    text: str, delimiter: str, first_row: int, path: Path
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    number = first_row - 1
    try:
        for number, cells in enumerate(reader, start=first_row):
            for cell in cells:
                # An open quotation mark swallows the rows after it, separators and all.
                head, _, swallowed = cell.partition("\n")
                if delimiter in swallowed:
                    raise InputError(
                        f"{path}, row {number}: the quotation mark before {head[:40]!r} is not "
                        "closed on its line. Close or remove it."
                    )
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"Cannot read row {number + 1} of {path}: {error}. Check its quotation marks."
        ) from error


def _from_header(text: str, required: Sequence[str], path: Path) -> Iterator[tuple[int, list[str]]]:
    """The records from the header on, split at whichever separator makes the header fit."""
    opening = text.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
    for skipped, line in enumerate(opening):
        for delimiter in DELIMITERS:
            if set(required) <= {_column_name(cell) for cell in line.split(delimiter)}:
                return _records(text.split("\n", skipped)[-1], delimiter, skipped + 1, path)
    first = next((line for line in opening if line.strip()), "")
    raise InputError(
        f"{path} needs a header with the columns {' and '.join(required)}, separated by commas or "
        f"tabs, but it begins {first[:80]!r}. Add or rename the columns, and save it as CSV."
    )


def _check_header(names: Sequence[str], known: Sequence[str]) -> Iterator[str]:
    absent = [name for name in known if name not in names]
    for name in dict.fromkeys(names):
        if name in known:
            if names.count(name) > 1:
                yield f"the column `{name}` is there twice"
        elif (match := QUALIFIED.fullmatch(name)) and match[1] not in UNRELATED:
            close = [
                f"`{column}`"
                for core in SYNONYMS.get(match[1], match[1]).split()
                for column in difflib.get_close_matches(core, absent, 1, MISSPELLING_SIMILARITY)
            ]
            if close:
                yield (
                    f"`{name}` is not a column; call it {' or '.join(close)}, or give it an "
                    "unrelated name to have it ignored"
                )
