"""The settings of the HMM recipes."""

from dataclasses import dataclass
from enum import Enum

from lombard.errors import InputError, require_between


class Start(Enum):
    """Where the first alignment comes from. The names are lower case because Hydra matches them."""

    dry = "dry"  # Monophones learn from speech without its scene, begun where it has energy.
    uniform = "uniform"  # As in Kaldi: from the training frames, shared equally among states.


class ModelKind(Enum):
    gmm = "gmm"  # Tied triphones with Gaussian mixtures.
    whole_word = "whole_word"  # An HMM for each word, with Gaussian mixtures.
    discrete = "discrete"  # Tied triphones over codewords.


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
        ):
            if (value := getattr(self, name)) is not None:
                require_between(f"model.{name}", value, least, most)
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
SPEAKER_ADAPTIVE = Schedule(transform=(2, 4, 6, 12), power=0.2)
