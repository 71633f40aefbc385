"""All that a user can set for a study. Hydra matches enums by name, so those are lower case."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.corpora.demo.corpus import DemoForm
from lombard.corpora.sources import CorpusName, CorpusSource
from lombard.errors import InputError, require_between
from lombard.features.front_end import FrontEnd
from lombard.features.streams import LipFeatures, Lips, Modality, Streams
from lombard.files import DEFAULT_ENCODING
from lombard.models.beam_search import BeamOptions
from lombard.search.decode import Search
from lombard.study.conditions import (
    SPEECH_SHAPED,
    Condition,
    Surroundings,
    check_conditions,
    require_plain_name,
)
from lombard.training.data import OVERHEAD_BYTES
from lombard.training.options import ModelKind, ModelOptions
from lombard.training.recipe import DEFAULT_MEMORY_GB
from lombard.training.recogniser import GRAMMAR_WEIGHT

AUTO, MIXED = "auto", "mixed"
_LEAST_MEMORY_GB = OVERHEAD_BYTES / 1e9 + 0.2


class Accelerator(Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Parallel(Enum):
    systems = "systems"  # Each process trains whole systems.
    ddp = "ddp"  # All the processes train each system together.


@dataclass
class TaskChoice:
    items: str | None = None  # The `task` of its utterances, as a regular expression.
    grammar: str = AUTO
    # Besides `grammar_weight`, for the unadapted tests of `Experiment.swept`.
    other_weights: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        for weight in self.other_weights:
            require_between("other_weights", weight, 0.1, 1000)


@dataclass
class MllrChoice:
    """Each system is also adapted on each of `conditions`, and then tested on `tests`."""

    conditions: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    classes: int = 4
    utterances: int = 475  # At most, spread over the training speakers.

    def __post_init__(self) -> None:
        require_between("experiment.mllr.classes", self.classes, 1, 256)
        require_between("experiment.mllr.utterances", self.utterances, 1, 20_000)


@dataclass
class VoiceChoice:
    """The recorded conditions whose power and formants are measured."""

    conditions: list[str] = field(default_factory=list)
    vowels: list[str] = field(default_factory=lambda: list("aiueo"))  # A final colon is ignored.


@dataclass
class PublishedTable:
    """A paper's figures on `corpus`: by training condition and test condition, one for each SNR."""

    source: str = ""
    corpus: CorpusName | None = None
    snrs: list[float] = field(default_factory=list)
    accuracies: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    # The paper's value of each setting, with | between equivalents. Under another value of one
    # that is `required`, the figures would measure something else, and are not shown.
    protocol: dict[str, str] = field(default_factory=dict)
    required: dict[str, str] = field(default_factory=dict)


@dataclass
class Experiment:
    """`systems` gives, for each condition that is trained on, the conditions to test on."""

    name: str = "study"
    title: str = ""
    conditions: dict[str, Condition] = field(default_factory=dict)
    systems: dict[str, list[str]] = field(default_factory=dict)
    tasks: dict[str, TaskChoice] = field(default_factory=dict)
    mllr: MllrChoice = field(default_factory=MllrChoice)
    voices: VoiceChoice = field(default_factory=VoiceChoice)
    # For each real test, the tests that simulate it; and the points by which they may differ.
    simulations: dict[str, list[str]] = field(default_factory=dict)
    margin: float = 5.0
    swept: list[str] = field(default_factory=list)
    modalities: list[Modality] = field(default_factory=lambda: [Modality.audio])
    # The training and test condition with which the report compares all the others.
    reference: list[str] = field(default_factory=list)
    remedy: list[str] = field(default_factory=list)  # Systems: mismatched, remedied and matched.
    demo: DemoForm = DemoForm.grid  # The form that the demo corpus takes.
    published: PublishedTable = field(default_factory=PublishedTable)

    def __post_init__(self) -> None:
        require_plain_name(self.name)
        if not self.modalities or len(set(self.modalities)) < len(self.modalities):
            raise InputError("List each of `experiment.modalities` once, as in [audio,both].")
        if self.reference and (
            len(self.reference) != 2
            or self.reference[1] not in self.systems.get(self.reference[0], ())
        ):
            raise InputError(
                f"`experiment.reference` is {self.reference}. Name a condition of `systems` and "
                "one that it is tested on, or set it to []."
            )
        if self.remedy and (len(self.remedy) != 3 or set(self.remedy) - set(self.systems)):
            raise InputError(
                "`experiment.remedy` names three of the `systems`, or is []. Correct it."
            )
        check_conditions(self.conditions)
        require_between("experiment.margin", self.margin, 0.01, 100)
        named = {name for names in self.used.values() for name in names}
        if unknown := sorted(named - set(self.conditions)):
            raise InputError(
                f"The experiment names {', '.join(unknown)}, but the conditions are "
                f"{', '.join(self.conditions)}. Define it in `experiment.conditions`."
            )
        compared = {name for real, own in self.simulations.items() for name in (real, *own)}
        further = compared | {*self.mllr.tests, *self.swept, *self.voices.conditions}
        if untested := sorted(further - set(self.used[Partition.TEST])):
            raise InputError(f"No system is tested on {', '.join(untested)}. Add it to `systems`.")
        if simulated := [
            n
            for n in self.voices.conditions
            if self.conditions[n].has_scene or self.conditions[n].lombard
        ]:
            raise InputError(
                f"Voices are measured as recorded, and {simulated[0]} is not. Remove it."
            )
        if self.by_snr and (self.simulations or self.mllr.conditions):
            raise InputError(
                "MLLR and `simulations` need conditions with their own scenes. Add one."
            )

    def with_one_model(self, lombard_share: float) -> "Experiment":
        """The same tests, of one system that is trained on both styles."""
        if not self.by_snr:
            raise InputError("`lombard_share` is for experiments under `snrs`. Remove it.")
        mixed = Condition(level=Level.lombard, lombard_share=lombard_share)
        return replace(
            self,
            conditions=self.conditions | {MIXED: mixed},
            systems={MIXED: self.used[Partition.TEST]},
            remedy=[],
            reference=[MIXED, *self.reference[1:]] if self.reference else [],
        )

    @property
    def used(self) -> dict[Partition, list[str]]:
        """The conditions that are trained or adapted on, and those that are tested on."""
        tests = dict.fromkeys(test for tests in self.systems.values() for test in tests)
        return {
            Partition.TRAIN: [*self.systems, *self.mllr.conditions],
            Partition.TEST: list(tests),
        }

    @property
    def by_snr(self) -> bool:
        """Whether all share the study's noise at each of `snrs`, or some have their own scenes."""
        return not any(self.conditions[n].has_scene for names in self.used.values() for n in names)


@dataclass
class Speakers:
    """A split by speaker. Those that are not named are trained on."""

    test: list[str] = field(default_factory=list)
    validation: list[str] = field(default_factory=list)


@dataclass
class Hardware:
    accelerator: Accelerator = Accelerator.auto
    devices: int = 1  # GPUs, or processes that share the CPU's cores.
    systems_per_device: int | None = None  # By default 1 on a CPU and 4 on a GPU.

    def __post_init__(self) -> None:
        require_between("trainer.devices", self.devices, 1, 256)
        if self.systems_per_device is not None:
            require_between("trainer.systems_per_device", self.systems_per_device, 1, 64)


@dataclass
class Settings(Surroundings):
    experiment: Experiment = field(default_factory=Experiment)
    corpus: CorpusSource = field(default_factory=CorpusSource)
    test_corpus: CorpusSource | None = None  # If given, `corpus` is only trained on.
    front_end: FrontEnd = field(default_factory=FrontEnd)
    modality: Modality | None = None  # By default, the experiment's.
    lips: Lips = field(default_factory=Lips)
    landmarks: str | None = None  # A folder with a table of them for each utterance.
    face_model: str | None = None  # dlib's 68-point model.
    model: ModelOptions = field(default_factory=ModelOptions)
    snrs: list[float] = field(default_factory=lambda: [math.inf])
    pool_snrs: bool = False  # One system trains on all the SNRs, in place of one on each.
    lombard_share: float | None = None  # One system trains on both styles, this much Lombard.
    speakers: Speakers = field(default_factory=Speakers)
    keywords: bool = True  # Otherwise every word is scored, even if the grammar marks some.
    site: dict[str, Any] = field(default_factory=dict)  # What an experiment's conditions refer to.
    lexicon: str = AUTO
    grammar: str = AUTO
    language_model: str | None = None  # An ARPA file, or a .txt file to build a trigram from.
    grammar_weight: float = GRAMMAR_WEIGHT
    beam: BeamOptions = field(default_factory=BeamOptions)
    encoding: str = DEFAULT_ENCODING  # Of the user's text files.
    folds: int | None = None  # Without it: the corpus's split, or else `default_folds`.
    default_folds: int = 5
    search: Search = Search.builtin
    trainer: Hardware = field(default_factory=Hardware)
    parallel: Parallel = Parallel.systems
    memory_gb: float = DEFAULT_MEMORY_GB  # For each process.
    shards: int = 1
    shard: int = 0
    output_dir: str | None = None
    cache_dir: str = "data/cache"
    dry_run: bool = False

    def __post_init__(self) -> None:
        if not self.experiment.systems or not all(self.experiment.systems.values()):
            raise InputError(
                "No experiment says what to train and test. Add +experiment=lombard_matched, "
                "+experiment=lombard_mismatched or +experiment=baseline."
            )
        if not self.snrs or len(set(self.snrs)) < len(self.snrs):
            raise InputError(f"`snrs` is {self.snrs}. List each SNR once, as in snrs=[-6,0,inf].")
        noisy = any(snr != math.inf for snr in self.snrs)
        if noisy and not self.experiment.by_snr:
            raise InputError(
                "The conditions of this experiment have their own noise, so `snrs` does not apply. "
                "Change its `site` settings, which `--help` shows."
            )
        if (
            self.experiment.by_snr
            and not noisy
            and (self.noise != SPEECH_SHAPED or self.test_noise)
        ):
            raise InputError("`noise` is given, but every SNR is inf. Add, say, snrs=[0,10].")
        if noisy and any(
            each.level is Level.recorded for each in self.experiment.conditions.values()
        ):
            raise InputError(
                "With `level: recorded` the speech has no known level, so an SNR would be false. "
                "Use `normalised` or `lombard`, or snrs=[inf]."
            )
        if self.test_corpus is not None and self.test_corpus.name is CorpusName.demo:
            raise InputError("Say what the test corpus is, as in test_corpus=table.")
        self._check_split()
        self._check_streams()
        if self.lombard_share is not None:
            self.experiment = self.experiment.with_one_model(self.lombard_share)
        if self.pool_snrs and not self.experiment.by_snr:
            raise InputError("`pool_snrs` is for experiments under `snrs`. Remove it.")
        adaptable = self.model.kind is not ModelKind.discrete and not self.model.transforms
        if self.adaptations and not adaptable:
            raise InputError(
                "MLLR adapts Gaussians that have no other transform. Use model=gmm with "
                "model.transforms=false, or remove it with experiment.mllr.conditions=[]."
            )
        require_between("grammar_weight", self.grammar_weight, 0, 1000)
        super().__post_init__()
        require_between("memory_gb", self.memory_gb, _LEAST_MEMORY_GB, 1e5)
        require_between("shards", self.shards, 1, 1e5)
        require_between("shard", self.shard, 0, self.shards - 1)

    @property
    def streams(self) -> list[Streams]:
        """One for each modality of the study."""
        modalities = [self.modality] if self.modality else self.experiment.modalities
        return [
            Streams(self.front_end, each, self.lips if each.sees else Lips()) for each in modalities
        ]

    @property
    def adaptations(self) -> list[str]:
        """The conditions of MLLR. A network has no Gaussians to adapt."""
        return [] if self.model.kind is ModelKind.neural else self.experiment.mllr.conditions

    @property
    def sees(self) -> bool:
        return any(each.modality.sees for each in self.streams)

    def _check_split(self) -> None:
        ways = {
            "folds": self.folds,
            "corpus.test_list": self.corpus.test_list,
            "speakers.test": self.speakers.test or None,
            "test_corpus": self.test_corpus,
        }
        given = [name for name, value in ways.items() if value is not None]
        if len(given) > 1 and given != ["corpus.test_list", "test_corpus"]:
            raise InputError(f"`{given[0]}` and `{given[1]}` both say what to test. Give only one.")
        if self.speakers.validation and not self.speakers.test:
            raise InputError("`speakers.validation` needs `speakers.test`. Name those too.")

    def _check_streams(self) -> None:
        if not self.sees:
            if self.landmarks or self.face_model:
                raise InputError("Landmarks are given, but no video is used. Add modality=both.")
            return
        if self.lips.features is LipFeatures.pixels and self.model.kind is not ModelKind.neural:
            raise InputError("Only a network reads pixels. Add model=neural, or lips.features=dct.")
        if any(each.lombard for each in self.experiment.conditions.values()):
            raise InputError("Lombard synthesis changes timing, and not video. Use modality=audio.")
        if self.experiment.mllr.conditions or self.experiment.voices.conditions:
            raise InputError("This experiment adapts to sound or measures it. Use modality=audio.")
