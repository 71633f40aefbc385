"""The two files from which every report is made: run.json and results.csv."""

import json
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any, get_origin

import pandas as pd

from lombard.analysis.summary import check_rows
from lombard.errors import InputError, name_some
from lombard.files import atomic_write, read_text
from lombard.report.spreadsheet import read_csv, write_csv
from lombard.units import Decibels

FORMAT_VERSION = 1
RUN_FILE = "run.json"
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
_EDITED = f"EDITED: {RESULTS_FILE} had no checksums, so its rows may not be those of the run."
_RESTORE = "Restore the file, or run the study again to write it afresh."


@dataclass(frozen=True)
class Published:
    """A figure from a paper, in percent."""

    train_condition: str
    test_condition: str
    snr_db: Decibels
    accuracy: float


@dataclass(frozen=True)
class RunInfo:
    """What a reader needs, beside the rows of results, to understand and repeat a run."""

    experiment: str
    title: str
    corpus: str
    synthetic: bool
    measure: str  # Such as "keyword accuracy".
    by_snr: bool  # Whether all conditions are tested at each of some SNRs, or have their own.
    conditions: dict[str, str]  # If they have their own: what "train NAME" and "test NAME" are.
    tasks: tuple[str, ...]
    grammar_weight: float  # Rows at any other belong to a sweep.
    simulations: dict[str, list[str]]  # The tests that simulate each real one.
    margin: float  # Points by which a simulation may differ, and match.
    reference: tuple[str, ...]  # The training and test condition that others are compared with.
    remedy: tuple[str, ...]  # Training conditions: mismatched, a remedy for that, and matched.
    keywords: dict[str, list[int]]  # Their positions, for each task that scores only some words.
    genders: dict[str, str]  # Of the speakers for whom it is known.
    gains: dict[str, Decibels]  # Of each speaker's Lombard speech.
    command: str
    fingerprint: str  # Equal for the shards of one study.
    settings: dict[str, Any]
    versions: dict[str, str]
    left_out: dict[str, str]  # Name to reason.
    published: tuple[Published, ...]
    published_source: str
    notes: tuple[str, ...]
    systems: int  # In the whole study.
    finished_systems: tuple[str, ...]  # Those whose rows are in this folder.

    def __post_init__(self) -> None:
        if self.missing_systems < 0:
            raise ValueError(f"more systems are finished than the {self.systems} of the study")

    @property
    def missing_systems(self) -> int:
        return self.systems - len(set(self.finished_systems))

    def write(self, folder: Path) -> None:
        """Write run.json. Settings that JSON lacks (paths, enums, infinity) become text."""
        stored = _to_json({"format_version": FORMAT_VERSION, **asdict(self)})
        with atomic_write(folder / RUN_FILE) as partial:
            partial.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "RunInfo":
        path = folder / RUN_FILE
        if not path.is_file():
            raise InputError(f"{folder} has no {RUN_FILE}. Name the output folder of a run.")
        try:
            stored = json.loads(read_text(path))
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {stored['format_version']}, and this version of "
                    f"lombard reads up to {FORMAT_VERSION}. Upgrade lombard."
                )
            values = {field.name: _typed(stored, field.name, field.type) for field in fields(cls)}
            values["published"] = tuple(
                Published(
                    figure["train_condition"],
                    figure["test_condition"],
                    float(figure["snr_db"]),
                    float(figure["accuracy"]),
                )
                for figure in values["published"]
            )
            if lacks_checksums(folder) and _EDITED not in values["notes"]:
                values["notes"] += (_EDITED,)
            return cls(**values)
        except KeyError as error:
            raise InputError(f"{path} lacks {error}. {_RESTORE}") from error
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: {error}. {_RESTORE}") from error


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
            f"does not name {name_some(missing)} once. {_RESTORE}"
        )
    rows = []
    body = list(lines)
    for line, cells in body:
        try:
            if len(cells) < len(header) or any(cells[len(header) :]):
                raise ValueError(f"it has {len(cells)} cells, for {len(header)} columns")
            rows.append(_parse_row(dict(zip(header, cells, strict=False)), len(body)))
        except ValueError as error:
            raise InputError(f"Cannot use line {line} of {path}: {error}. {_RESTORE}") from error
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


def _typed(stored: dict[str, Any], name: str, annotation: Any) -> Any:
    kind = get_origin(annotation) or annotation
    if not isinstance(stored[name], list if kind is tuple else kind):
        raise TypeError(f"{name} cannot be {stored[name]!r}")
    return kind(stored[name])


def _to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json(item) for item in value]
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Path) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value
