"""run.json: what a reader needs, beside the rows of results, to understand and repeat a run."""

import json
import math
from dataclasses import asdict, dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any, get_origin

from lombard.errors import InputError
from lombard.files import read_text, require_format, write_file
from lombard.report.results import (
    RESTORE,
    RESULTS_FILE,
    lacks_checksums,
)
from lombard.units import Decibels

FORMAT_VERSION = 1
AUDIT = "audit"
RUN_FILE = "run.json"

_EDITED = f"EDITED: {RESULTS_FILE} had no checksums, so its rows may not be those of the run."


@dataclass(frozen=True)
class Published:
    """A figure from a paper, in percent."""

    train_condition: str
    test_condition: str
    snr_db: Decibels
    accuracy: float


@dataclass(frozen=True)
class RunInfo:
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

    @property
    def system_heading(self) -> str:
        """An audit's recogniser was trained elsewhere, and is known by its name."""
        return "Recogniser" if self.experiment == AUDIT else "Trained on"

    def write(self, folder: Path) -> None:
        """Write run.json. Settings that JSON lacks (paths, enums, infinity) become text."""
        stored = _to_json({"format_version": FORMAT_VERSION, **asdict(self)})
        write_file(folder / RUN_FILE, json.dumps(stored, indent=2) + "\n")

    @classmethod
    def read(cls, folder: Path) -> "RunInfo":
        path = folder / RUN_FILE
        if not path.is_file():
            raise InputError(f"{folder} has no {RUN_FILE}. Name the output folder of a run.")
        try:
            stored = json.loads(read_text(path))
            require_format(path, stored["format_version"], FORMAT_VERSION)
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
            raise InputError(f"{path} lacks {error}. {RESTORE}") from error
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: {error}. {RESTORE}") from error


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
