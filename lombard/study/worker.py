"""One process's work on a study: extract, train and test whatever the cache lacks.

Each piece is written whole, under a lock that dies with its holder. So processes need no
other coordination, and a study that is stopped in any way goes on from its finished pieces.
"""

import contextlib
import glob
import shutil
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from lombard.study.extraction import Extraction
from lombard.study.study import Study, System
from lombard.study.teaching import Teacher
from lombard.study.testing import examine
from lombard.training.recipe import Trained
from lombard.training.trainer import rank_and_ranks


class Work(Enum):
    """What a worker reports, with an amount."""

    SECONDS_EXTRACTED = "Simulating"
    UPDATES = "Training"
    SYSTEMS = "Systems"


class Worker:
    def __init__(
        self, study: Study, device: torch.device, report: Callable[[Work, float], None]
    ) -> None:
        self._study, self._device, self._report = study, device, report
        self._teacher = Teacher(
            study, device, lambda: report(Work.UPDATES, 1 / rank_and_ranks()[1])
        )

    def work_alone(self) -> None:
        """Take whatever nobody else has. Then wait for the rest, in case its holder dies."""
        self._extract_unclaimed()
        for wait in (False, True):
            for system in self._study.systems:
                if not system.is_done():
                    with contextlib.suppress(Timeout), _claim(system.path, wait):
                        self._prepare(system)
                        self._finish(system, None if system.is_trained() else self._train(system))

    def work_together(self) -> None:
        """Train each system with the other ranks. The first saves it, and tests every utterance."""
        self._extract_unclaimed()
        first = rank_and_ranks()[0] == 0
        for system in self._study.systems:
            with _claim(system.path, wait=True) if first else contextlib.nullcontext():
                if first:
                    self._prepare(system)
                decision = [system.is_trained()]
                torch.distributed.broadcast_object_list(decision)
                trained = None if decision[0] else self._train(system)
                if first:
                    self._finish(system, trained)

    def _extract_unclaimed(self) -> None:
        for extraction in self._study.pending_extractions():
            with contextlib.suppress(Timeout):
                self._extract(extraction, wait=False)

    def _prepare(self, system: System) -> None:
        for extraction in dict.fromkeys(system.needs()):
            self._extract(extraction, wait=True)

    def _extract(self, extraction: Extraction, wait: bool) -> None:
        with _claim(extraction.path, wait):
            if not extraction.is_done():
                extraction.run(self._device, lambda n: self._report(Work.SECONDS_EXTRACTED, n))

    def _train(self, system: System) -> Trained:
        return self._teacher.train(system, _scratch(system.path))

    def _finish(self, system: System, trained: Trained | None) -> None:
        if system.is_done():
            return
        if trained is not None:
            self._teacher.save(system, trained)
        examine(self._study, system, self._device)
        self._report(Work.SYSTEMS, 1)


def _scratch(path: Path) -> Path:
    return path.with_suffix(".scratch")


@contextlib.contextmanager
def _claim(path: Path, wait: bool) -> Iterator[None]:
    """Hold the right to make `path`, or raise `Timeout`. Clears what a killed holder left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=-1 if wait else 0):
        for leftover in path.parent.glob(f".partial-*-{glob.escape(path.stem)}.*"):
            leftover.unlink()
        try:
            yield
        finally:
            shutil.rmtree(_scratch(path), ignore_errors=True)
