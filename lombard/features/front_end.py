"""From waveforms to the frames that a recogniser reads."""

from dataclasses import dataclass, field
from enum import Enum

from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.ratemap import Ratemap


class Normalisation(Enum):
    """Whose mean is taken out of the frames. Hydra matches the names, so they are lower case."""

    utterance = "utterance"
    none = "none"


@dataclass(frozen=True)
class FrontEnd:
    ratemap: Ratemap = field(default_factory=Ratemap)
    normalisation: Normalisation = Normalisation.utterance

    def __call__(self, waveforms: Tensor, lengths: Tensor) -> Frames:
        """Waveforms (B, T) with `lengths` (B,) to frames. No utterance affects another."""
        frames = Frames.from_padded(*self.ratemap(waveforms, lengths))
        return frames.less_mean() if self.normalisation is Normalisation.utterance else frames
