"""All that a user can set for a study. Hydra matches enums by name, so those are lower case."""

import math
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.corpora.demo.corpus import DemoForm
from lombard.corpora.sources import CorpusName, CorpusSource
from lombard.errors import InputError, require_between
from lombard.features.front_end import FrontEnd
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

AUTO = "auto"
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
    demo: DemoForm = DemoForm.grid  # The form that the demo corpus takes.
    published: PublishedTable = field(default_factory=PublishedTable)

    def __post_init__(self) -> None:
        require_plain_name(self.name)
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
        if simulated := [n for n in self.voices.conditions if self.conditions[n].has_scene]:
            raise InputError(
                f"Voices are measured as recorded, and {simulated[0]} is not. Remove it."
            )
        if self.by_snr and (self.simulations or self.mllr.conditions):
            raise InputError(
                "MLLR and `simulations` need conditions with their own scenes. Add one."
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
    model: ModelOptions = field(default_factory=ModelOptions)
    snrs: list[float] = field(default_factory=lambda: [math.inf])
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
        if self.folds is not None and self.corpus.test_list is not None:
            raise InputError("`folds` and `corpus.test_list` both say what to test. Give only one.")
        if self.folds is not None and self.test_corpus is not None:
            raise InputError("`folds` and `test_corpus` both say what to test. Give only one.")
        if self.test_corpus is not None and self.test_corpus.name is CorpusName.demo:
            raise InputError("Say what the test corpus is, as in test_corpus=table.")
        adaptable = self.model.kind is not ModelKind.discrete and not self.model.transforms
        if self.experiment.mllr.conditions and not adaptable:
            raise InputError(
                "MLLR adapts Gaussians that have no other transform. Use model=gmm with "
                "model.transforms=false, or remove it with experiment.mllr.conditions=[]."
            )
        require_between("grammar_weight", self.grammar_weight, 0, 1000)
        super().__post_init__()
        require_between("memory_gb", self.memory_gb, _LEAST_MEMORY_GB, 1e5)
        require_between("shards", self.shards, 1, 1e5)
        require_between("shard", self.shard, 0, self.shards - 1)
