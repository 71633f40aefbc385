"""What the columns of a front end's frames are, and which of them a model reads."""

import math
from dataclasses import dataclass
from enum import Enum

import torch
from torch import Tensor

from lombard.errors import InputError
from lombard.features.splicing import Projection, deltas
from lombard.units import Seconds


class Energy(Enum):
    """How much a model reads of a frame's log energy."""

    all = "all"
    derivatives = "derivatives"
    none = "none"


@dataclass(frozen=True)
class Layout:
    """With an `energy`, that is the last column. Without, every column is a band's log level."""

    channels: int
    derivatives: int = 2
    energy: Energy | None = None

    def loudness(self, values: Tensor) -> Tensor:
        """A log level (N,) of frames (N, channels)."""
        return values.mean(1) if self.energy is None else values[:, -1]

    def projection(self, derivatives: int | None = None) -> Projection:
        """From frames to what a model reads: by default, with all the layout's derivatives."""
        order = self.derivatives if derivatives is None else derivatives
        read = torch.ones(order + 1, self.channels, dtype=torch.bool)
        read[1:, -1] = self.energy is not Energy.none
        read[0, -1] = self.energy in (None, Energy.all)
        return Projection(deltas(self.channels, order).matrix[read.flatten()])


def require_whole_hop(name: str, frame_shift: Seconds, sampling_rate: int) -> None:
    """Refuse a shift that is not a whole number of samples."""
    samples = frame_shift * sampling_rate
    if not math.isclose(round(samples), samples, rel_tol=1e-6):
        raise InputError(
            f"The {name}'s frame_shift of {frame_shift} s is not a whole number of samples at "
            f"{sampling_rate} Hz, so frames would drift. Change either."
        )
