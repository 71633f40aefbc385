"""The settings of the recipes."""

from dataclasses import dataclass, field
from enum import Enum

from lombard.errors import InputError, require_between

DEFAULT_MEMORY_GB = 4.0
# What a process needs besides speech: libraries, models and statistics; manifest and graphs.
OVERHEAD_BYTES, UTTERANCE_BYTES = 1.3e9, 25e3


class Start(Enum):
    """Where the first alignment comes from. The names are lower case because Hydra matches them."""

    dry = "dry"  # Monophones learn from speech without its scene, begun where it has energy.
    uniform = "uniform"  # As in Kaldi: from the training frames, shared equally among states.


class ModelKind(Enum):
    gmm = "gmm"  # Tied triphones with Gaussian mixtures.
    whole_word = "whole_word"  # An HMM for each word, with Gaussian mixtures.
    discrete = "discrete"  # Tied triphones over codewords.
    neural = "neural"  # A network that scores the states of phones.


class Loss(Enum):
    mmi = "mmi"  # Lattice-free maximum mutual information.
    ctc = "ctc"


class Precision(Enum):
    """Of a network's layers in training. Scenes, features and the loss always have 32 bits."""

    auto = "auto"  # Mixed, if the device has instructions for bfloat16.
    mixed = "mixed"
    full = "full"


@dataclass
class NetworkOptions:
    loss: Loss = Loss.mmi
    epochs: int = 100
    width: int = 192
    layers: int = 5
    learning_rate: float = 0.004
    batch_seconds: float = 50.0  # Of speech in one update, over all the ranks.
    dropout: float = 0.05
    masks: int = 1  # SpecAugment's: of time, and as many of frequency.
    tempo: float = 0.1  # A batch is played up to this much faster or slower.
    precision: Precision = Precision.auto

    def __post_init__(self) -> None:
        for name, least, most in (
            ("epochs", 1, 10_000),
            ("width", 8, 2048),
            ("layers", 1, 48),
            ("learning_rate", 1e-6, 0.1),
            ("batch_seconds", 1, 10_000),
            ("dropout", 0, 0.9),
            ("masks", 0, 20),
            ("tempo", 0, 0.5),
        ):
            require_between(f"model.network.{name}", getattr(self, name), least, most)


@dataclass
class ModelOptions:
    kind: ModelKind = ModelKind.gmm
    transforms: bool = True  # Go on from tied triphones to LDA, MLLT and speaker adaptation.
    leaves: int = 2500  # The most tied states. Every state of every phone has at least one.
    gaussians: int = 15000
    gaussians_per_state: int | None = None  # The same most for every state, within `gaussians`.
    word_states: int = 10
    stream_width: int = 3  # A discrete model quantises this many values of a frame together,
    codewords: int = 64  # to one of this many.
    mono_gaussians: int = 1000
    mono_deltas: int = 0  # Time derivatives for the monophones: none in the paper, 2 in Kaldi.
    splice: int = 3  # Neighbours on either side of a frame, before LDA.
    dimension: int = 40  # After LDA.
    start: Start = Start.dry
    learn_pauses: bool = True  # Otherwise a pause between two words is as likely as none.
    # Of the training speech: what validates a network, or chooses the weight of fused GMMs.
    held_out: float = 0.05
    audio_weight: float | None = None  # Of fused GMMs; the lips have the rest. By default, tuned.
    network: NetworkOptions = field(default_factory=NetworkOptions)

    def __post_init__(self) -> None:
        for name, least, most in (
            ("leaves", 1, 20_000),
            ("gaussians", 1, 500_000),
            ("mono_gaussians", 1, 500_000),
            ("mono_deltas", 0, 2),
            ("splice", 0, 10),
            ("dimension", 1, 80),
            ("gaussians_per_state", 1, 1024),
            ("word_states", 1, 50),
            ("stream_width", 1, 2000),
            ("codewords", 2, 4096),
            ("held_out", 0.001, 0.5),
            ("audio_weight", 0.01, 0.99),
        ):
            if (value := getattr(self, name)) is not None:
                require_between(f"model.{name}", value, least, most)
        if self.kind is not ModelKind.neural and self.network != NetworkOptions():
            raise InputError("`model.network` is changed, but there is none. Add model=neural.")
        if self.kind is ModelKind.neural and self.audio_weight is not None:
            raise InputError("A network weighs the streams itself. Remove `model.audio_weight`.")
        if self.transforms and self.kind is ModelKind.discrete:
            raise InputError("A discrete model has no transforms. Choose it with model=discrete.")


@dataclass(frozen=True)
class Schedule:
    """Kaldi's. Updates count from 1, and what is listed for one comes before it."""

    updates: int = 34
    grow_until: int = 25
    realign: tuple[int, ...] = (10, 20, 30)
    settling_until: int = 0  # Up to here words move far, so they are looked for everywhere.
    transform: tuple[int, ...] = ()
    power: float = 0.25


MONOPHONES = Schedule(39, 30, (*range(1, 11), 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38), 10)
TRIPHONES = Schedule()
DISCRETE = Schedule(8, realign=(2, 3, 4, 5, 6, 7))
LDA_MLLT = Schedule(transform=(2, 4, 6, 12))
LIP_STREAM = Schedule(16, 12, realign=(), transform=(2, 4, 6, 12))
SPEAKER_ADAPTIVE = Schedule(transform=(2, 4, 6, 12), power=0.2)
