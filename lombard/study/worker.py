"""One process's work on a study: extract, train and test whatever the cache lacks.

Each piece is written whole, under a lock that dies with its holder. So processes need no
other coordination, and a study that is stopped in any way goes on from its finished pieces.
"""

import contextlib
import glob
import shutil
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from lombard.errors import InputError
from lombard.language.grammar import sentence_grammar
from lombard.models.state_graphs import StateGraphs
from lombard.study.extraction import Extraction
from lombard.study.study import Study, System
from lombard.study.testing import examine
from lombard.training.data import TrainingSet
from lombard.training.recipe import Trained, train_system
from lombard.training.saving import save_system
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

    def _too_short(self, system: System) -> list[str]:
        fewest_frames, length = self._study.vocabulary.fewest_frames, system.features.length
        return [
            each.id for each in system.utterances if length(each.id) < fewest_frames(each.words)
        ]

    def _train(self, system: System) -> Trained:
        settings, too_short = self._study.settings, set(self._too_short(system))
        kept = [each for each in system.utterances if each.id not in too_short]
        if not kept:
            raise InputError(
                f"Every training utterance of {system.name} is too short for its transcript. "
                "Check the corpus's times and transcripts, and the frame shift."
            )

        def names(members: Sequence[int]) -> list[str]:
            return [kept[member].id for member in members]

        source = TrainingSet(
            self._study.vocabulary,
            [each.words for each in kept],
            [each.speaker for each in kept],
            [system.features.length(each.id) for each in kept],
            settings.front_end.layout,
            self._graphs,
            [self._transcripts[each.words] for each in kept],
            lambda members: system.features.read(names(members)),
            lambda members: system.dry.read(names(members)),
        )
        scratch = _scratch(system.path)
        scratch.mkdir(exist_ok=True)
        return train_system(
            source,
            settings.model,
            device=self._device,
            search=settings.search,
            seed=settings.seed,
            memory_gb=settings.memory_gb,
            scratch=scratch,
            on_update=lambda: self._report(Work.UPDATES, 1 / rank_and_ranks()[1]),
        )

    def _finish(self, system: System, trained: Trained | None) -> None:
        if system.is_done():
            return
        if trained is not None:
            record = {
                "curves": trained.curves,
                "adaptations": trained.adaptations,
                "too_short": self._too_short(system),
            }
            save_system(trained.system, system.path, record)
        examine(self._study, system, self._device)
        self._report(Work.SYSTEMS, 1)

    @cached_property
    def _transcripts(self) -> dict[tuple[str, ...], int]:
        distinct = {each.words for system in self._study.systems for each in system.utterances}
        return {words: index for index, words in enumerate(sorted(distinct))}

    @cached_property
    def _graphs(self) -> StateGraphs:
        grammars = map(sentence_grammar, self._transcripts)
        return StateGraphs.compile(grammars, self._study.vocabulary)


def _scratch(path: Path) -> Path:
    return path.with_suffix(".scratch")


@contextlib.contextmanager
def _claim(path: Path, wait: bool) -> Iterator[None]:
    """Hold the right to make `path`, or raise `Timeout`. Clears what a killed holder left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=-1 if wait else 0):
        for leftover in path.parent.glob(f".partial-*-{glob.escape(path.name)}"):
            leftover.unlink()
        try:
            yield
        finally:
            shutil.rmtree(_scratch(path), ignore_errors=True)
