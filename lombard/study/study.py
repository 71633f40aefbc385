"""A planned study: its systems and their tests, each with its place in the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from lombard.corpora.corpus import Corpus, Utterance
from lombard.corpora.mouths import Mouths
from lombard.features.frames import Frames
from lombard.features.streams import Streams
from lombard.models.vocabulary import Vocabulary
from lombard.report.wording import snr_label
from lombard.study.extraction import Extraction
from lombard.study.keys import key_of
from lombard.study.parts import Part
from lombard.study.settings import Settings
from lombard.study.task import Task
from lombard.units import Decibels


@dataclass(frozen=True, eq=False)
class Mllr:
    """Training speech in a condition, to which a system is adapted."""

    condition: str
    utterances: tuple[Utterance, ...]
    features: Extraction
    dry: Extraction


@dataclass(frozen=True, eq=False)
class Survey:
    """Test speech whose voices are measured. `path` will hold the measurements."""

    condition: str
    utterances: tuple[Utterance, ...]
    features: Extraction
    path: Path


@dataclass(frozen=True, eq=False)
class Masking:
    """A test condition's glimpses. `parts` are at the first of `snrs`; the noise only scales."""

    condition: str
    parts: Sequence[Part]
    snrs: tuple[Decibels, ...]
    path: Path


@dataclass(frozen=True, eq=False)
class Trial:
    """One system's test in one condition. `path` will hold what it heard."""

    condition: str
    snr: Decibels
    task: Task
    grammar_weight: float
    mllr: Mllr | None
    utterances: tuple[Utterance, ...]
    features: Extraction
    path: Path


@dataclass(frozen=True, eq=False)
class System:
    """`path` will hold the parameters. `dry` is the speech from which training starts."""

    condition: str
    snr: Decibels | None  # None if it serves every SNR, or its condition has its own scenes.
    fold: int
    streams: Streams
    utterances: tuple[Utterance, ...]
    held_out: tuple[Utterance, ...]  # Training speech that only validates, or tunes a weight.
    parts: Sequence[Part]  # The scenes that it trains in.
    features: Extraction  # Of `parts`; but of dry speech for a network, which simulates afresh.
    dry: Extraction
    path: Path
    trials: tuple[Trial, ...]
    surveys: tuple[Survey, ...]
    maskings: tuple[Masking, ...]  # Of the conditions that no earlier system tests.

    @property
    def label(self) -> str:
        return self.condition + f"_{self.streams.modality.name}" * self.streams.modality.sees

    @property
    def name(self) -> str:
        snr = "" if self.snr is None else f"_{snr_label(self.snr).replace(' ', '')}"
        return f"{self.label}{snr}_fold{self.fold}"

    @property
    def results(self) -> list[Path]:
        return [each.path for jobs in (self.trials, self.surveys, self.maskings) for each in jobs]

    def is_trained(self) -> bool:
        return self.path.is_file()

    def is_done(self) -> bool:
        return self.is_trained() and all(path.is_file() for path in self.results)

    def needs(self) -> Iterator[Extraction]:
        """The features that the work still to be done will read."""
        if not self.is_trained():
            yield from (self.dry, self.features)
        for trial in self.trials:
            if not trial.path.is_file() and self.streams.modality.hears:
                yield trial.features
                yield from (trial.mllr.dry, trial.mllr.features) if trial.mllr else ()
        yield from (survey.features for survey in self.surveys if not survey.path.is_file())


@dataclass(frozen=True, eq=False)
class Study:
    settings: Settings
    corpus: Corpus
    mouths: Mouths
    vocabulary: Vocabulary
    tasks: tuple[Task, ...]
    descriptions: dict[str, str]  # Of each condition that has its own scenes, by side and name.
    device_type: str
    folds: int | None  # None for a fixed split.
    all_systems: tuple[System, ...]

    @property
    def systems(self) -> tuple[System, ...]:
        """Those of this shard. Neighbours share features, so a shard is one run of them."""
        count, shard, shards = len(self.all_systems), self.settings.shard, self.settings.shards
        return self.all_systems[count * shard // shards : count * (shard + 1) // shards]

    @property
    def fingerprint(self) -> str:
        """The same for two studies just when they must give the same rows."""
        return key_of(
            self.settings.experiment.name,
            self.corpus.synthetic,
            self.settings.keywords,
            [(each.id, each.speaker, each.words) for each in self.corpus.utterances],
            [
                (
                    system.name,
                    [
                        (t.condition, t.snr, t.task.name, t.mllr and t.mllr.condition, t.path.name)
                        for t in system.trials
                    ],
                    [each.path.name for each in system.surveys],
                )
                for system in self.all_systems
            ],
        )

    def length(self, system: System, utterance: str) -> int:
        """In the system's own frames."""
        seen = self.mouths.durations.get(utterance, 0.0)
        return system.streams.length(system.features.length(utterance), seen)

    def read(self, system: System, sound: Extraction, utterances: Sequence[str]) -> Frames:
        """What the system takes in of these utterances."""
        modality = system.streams.modality
        mouths = [self.mouths[name] for name in utterances] if modality.sees else []
        return system.streams.join(sound.read(utterances) if modality.hears else None, mouths)

    def plain_settings(self) -> dict[str, Any]:
        """The settings as YAML holds them, with the number of folds that is used."""

        def named(value: Any) -> Any:
            if isinstance(value, list):
                return [named(each) for each in value]
            return value.name if isinstance(value, Enum) else value

        def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: named(value) for name, value in pairs}

        return asdict(self.settings, dict_factory=plain) | {"folds": self.folds}

    def needed_extractions(self) -> list[Extraction]:
        return list(dict.fromkeys(each for system in self.systems for each in system.needs()))

    def pending_extractions(self) -> list[Extraction]:
        return [each for each in self.needed_extractions() if not each.is_done()]
