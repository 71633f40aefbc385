"""An HMM with two streams: each state scores the sound and the lips, under one weight."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.lips.mouth import ROWS
from lombard.features.splicing import Projection
from lombard.models.discrete.system import DiscreteHmm, DiscreteSystem
from lombard.models.gmm.fmllr import Adaptation
from lombard.models.gmm.kernels import score_windows
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.gmm.system import GmmSystem, Hmm
from lombard.models.scoring import Finder, Found, Scorer, Windows

EVEN_WEIGHT = 0.5


class _TwoStreams(NamedTuple):
    audio: Scorer
    lips: Mixtures
    seen: Tensor
    audio_weight: float

    @property
    def transitions(self) -> Tensor:
        return self.audio.transitions

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor:
        heard = self.audio.score(values, windows, frames).mul_(self.audio_weight)
        seen = score_windows(self.lips, self.seen, windows, frames)
        return heard.add_(seen, alpha=1 - self.audio_weight)


@dataclass(frozen=True, eq=False)
class FusedSystem:
    """`lip_mixtures` has the tied states of `audio`. The lips' DCT ends each frame."""

    audio: GmmSystem | DiscreteSystem
    lip_projection: Projection
    lip_mixtures: Mixtures
    audio_weight: float

    @property
    def phones(self) -> tuple[str, ...]:
        return self.audio.phones

    @property
    def hmm(self) -> Hmm | DiscreteHmm:
        return self.audio.hmm

    @property
    def pause_chance(self) -> float:
        return self.audio.pause_chance

    @property
    def device(self) -> torch.device:
        return self.audio.device

    def to(self, device: torch.device) -> "FusedSystem":
        return replace(self, audio=self.audio.to(device), lip_mixtures=self.lip_mixtures.to(device))

    def search(self, frames: Frames, find: Finder[Found]) -> tuple[Found, list[Adaptation]]:
        """Both streams guide every pass, and only the sound is adapted to."""
        sound, lips = (
            frames.with_values(part.contiguous())
            for part in frames.values.tensor_split([frames.dimension - len(ROWS)], dim=1)
        )
        second = self.lip_mixtures, self.lip_projection(lips).values, self.audio_weight
        return self.audio.search(sound, lambda hmm, heard: find(_TwoStreams(hmm, *second), heard))
