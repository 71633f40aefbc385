"""All that a user can set for a study. Hydra matches enums by name, so those are lower case."""

import math
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from lombard.acoustics.levels import Level
from lombard.corpora.sources import CorpusName, CorpusSource
from lombard.errors import InputError, require_between
from lombard.features.front_end import FrontEnd
from lombard.features.streams import LipFeatures, Lips, Modality, Streams
from lombard.files import DEFAULT_ENCODING
from lombard.models.dictation.beam_search import BeamOptions
from lombard.search.decode import Search
from lombard.study.conditions import (
    SPEECH_SHAPED,
    Surroundings,
)
from lombard.study.experiment import AUTO, Experiment
from lombard.training.options import DEFAULT_MEMORY_GB, OVERHEAD_BYTES, ModelKind, ModelOptions
from lombard.training.recogniser import GRAMMAR_WEIGHT

_LEAST_MEMORY_GB = OVERHEAD_BYTES / 1e9 + 0.2


class Accelerator(Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class Parallel(Enum):
    systems = "systems"  # Each process trains whole systems.
    ddp = "ddp"  # All the processes train each system together.


@dataclass
class Speakers:
    """A split by speaker. Those that are not named are trained on."""

    test: list[str] = field(default_factory=list)
    validation: list[str] = field(default_factory=list)


@dataclass
class Hardware:
    accelerator: Accelerator = Accelerator.auto
    devices: int = 1  # GPUs, or processes that share the CPU's cores.
    systems_per_device: int | None = None  # By default 4 on a GPU; on a CPU, what fits.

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
    pool_styles: bool = False  # One system trains on all the speech of both styles,
    lombard_share: float | None = None  # or on one style's amount, with this share Lombard.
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
                "+experiment=lombard_mismatched or +experiment=baseline; or, in a file of your "
                "own, list the tests of each of its `systems`."
            )
        if not self.snrs or len(set(self.snrs)) < len(self.snrs):
            raise InputError(f"`snrs` is {self.snrs}. List each SNR once, as in snrs=[-6,0,inf].")
        noisy = any(snr != math.inf for snr in self.snrs)
        if noisy and not self.experiment.by_snr:
            raise InputError(
                "The conditions of this experiment have their own noise or rooms, so `snrs` does "
                "not apply. Set their `noise.snr`, or any `site` settings that `--help` shows."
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
        if self.pool_styles or self.lombard_share is not None:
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
