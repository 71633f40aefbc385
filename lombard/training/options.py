"""The settings of the GMM-HMM recipe."""

from dataclasses import dataclass
from enum import Enum

from lombard.errors import require_between


class Start(Enum):
    """Where the first alignment comes from. The names are lower case because Hydra matches them."""

    dry = "dry"  # Monophones learn from speech without its scene, begun where it has energy.
    uniform = "uniform"  # As in Kaldi: from the training frames, shared equally among states.


@dataclass
class GmmOptions:
    leaves: int = 2500  # The most tied states. Every state of every phone has at least one.
    gaussians: int = 15000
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
        ):
            require_between(f"model.{name}", getattr(self, name), least, most)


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
LDA_MLLT = Schedule(transform=(2, 4, 6, 12))
SPEAKER_ADAPTIVE = Schedule(transform=(2, 4, 6, 12), power=0.2)
