"""Cached files are written whole, but a copy or a disk can still cut them short."""

import json
from collections.abc import Iterator
from pathlib import Path

from lombard.errors import InputError
from lombard.study.study import Study
from lombard.training.saving import load_system, read_record


def discard_damaged(study: Study) -> list[Path]:
    """Remove what the study would read and cannot, so that it is made again."""
    removed = list(_damaged_results(study))
    for path in removed:
        path.unlink(missing_ok=True)
    for extraction in study.needed_extractions():
        if extraction.is_done() and not extraction.is_whole():
            extraction.path.unlink(missing_ok=True)
            removed.append(extraction.path)
    return removed


def _damaged_results(study: Study) -> Iterator[Path]:
    for system in study.systems:
        broken = [
            path for path in dict.fromkeys(system.results) if path.is_file() and not _is_json(path)
        ]
        yield from broken
        try:
            if system.is_trained():
                # Checking every parameter is slow, and matters only if a test will use them.
                (read_record if system.is_done() and not broken else load_system)(system.path)
        except InputError:
            yield system.path


def _is_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return False
    return True
