"""A trained network, searched through the same graphs as a GMM."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.gmm.fmllr import Adaptation
from lombard.models.gmm.tree import Tree
from lombard.models.neural.encoder import Encoder
from lombard.models.scoring import Finder, Found, Windows

# A network is trained with its grammar at weight 1. Scaled by this, it shares a GMM's settings.
ACOUSTIC_SCALE = 12.0
_FRAMES_AT_ONCE = 2**14


class NetworkHmm(NamedTuple):
    tree: Tree
    transitions: Tensor
    outputs: Tensor  # (2, tied states) int64: a state takes the better of these two outputs.

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor:
        """As `score_windows`, for rows that hold a score for each tied state."""
        rows = values[windows.rows(frames, len(values))]
        return windows.mask_(rows.gather(2, windows.states[:, None].expand(-1, frames, -1)))


@dataclass(frozen=True, eq=False)
class NeuralSystem:
    phones: tuple[str, ...]
    hmm: NetworkHmm
    encoder: Encoder
    pause_chance: float  # Of a silence between two words.

    @property
    def device(self) -> torch.device:
        return self.encoder.sound_scales.device

    def to(self, device: torch.device) -> "NeuralSystem":
        return replace(self, encoder=copy.deepcopy(self.encoder).to(device))

    @torch.no_grad()
    def search(self, frames: Frames, find: Finder[Found]) -> tuple[Found, list[Adaptation]]:
        utterances = frames.split()
        count = max(_FRAMES_AT_ONCE // max(int(frames.lengths.max()), 1), 1)
        values = torch.cat(
            [
                self._score(Frames.of(utterances[first : first + count]))
                for first in range(0, len(utterances), count)
            ]
        )
        return find(self.hmm, frames.with_values(values))[0], [Adaptation.NONE] * len(frames)

    def _score(self, frames: Frames) -> Tensor:
        shape, lengths = self.encoder.shape, frames.lengths.to(self.device)
        if not len(frames.values):
            return frames.values.new_zeros(0, len(self.hmm.tree))
        sound, lips = frames.padded().split([shape.sound_channels, shape.lip_channels], dim=2)
        steps = self.encoder.steps(lengths)
        outputs = self.encoder(
            sound if shape.sound_channels else None,
            _middles(lips, lengths, steps, shape.stride) if shape.lip_channels else None,
            steps,
        )
        outputs = outputs.repeat_interleave(shape.stride // shape.per_step, dim=1)
        scores = Frames.from_padded(outputs, lengths).values[:, self.hmm.outputs].amax(1)
        return scores * (ACOUSTIC_SCALE * shape.per_step / shape.stride)


def _middles(values: Tensor, lengths: Tensor, steps: Tensor, stride: int) -> Tensor:
    """The value (B, S, D) in the middle of each step; zero past an utterance's `steps`."""
    step = torch.arange(-(-values.shape[1] // stride), device=values.device)
    rows, last = torch.arange(len(values), device=values.device)[:, None], lengths[:, None] - 1
    early, late = (
        values[rows, torch.minimum(step * stride + within, last)]
        for within in ((stride - 1) // 2, stride // 2)
    )
    return (early + late) / 2 * (step < steps[:, None])[..., None]
