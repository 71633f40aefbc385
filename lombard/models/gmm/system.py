"""A trained GMM-HMM, and its passes of search."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.splicing import Projection
from lombard.models.gmm.fmllr import Adaptation, FmllrStatistics, adapt, estimate_fmllr
from lombard.models.gmm.kernels import score_windows
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.gmm.tree import Tree
from lombard.models.scoring import Finder, Found, Windows


class Hmm(NamedTuple):
    tree: Tree
    transitions: Tensor  # (tied states, MOVES) log probabilities
    mixtures: Mixtures

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor:
        return score_windows(self.mixtures, values, windows, frames)


@dataclass(frozen=True, eq=False)
class GmmSystem:
    """If there is a `first_pass`, that fits the projected frames, and `hmm` fits them adapted."""

    phones: tuple[str, ...]
    projection: Projection
    hmm: Hmm
    first_pass: Mixtures | None
    pause_chance: float  # Of a silence between two words.

    @property
    def device(self) -> torch.device:
        return self.hmm.mixtures.device

    def to(self, device: torch.device) -> "GmmSystem":
        hmm = self.hmm._replace(mixtures=self.hmm.mixtures.to(device))
        return replace(self, hmm=hmm, first_pass=self.first_pass and self.first_pass.to(device))

    def search(self, frames: Frames, find: Finder[Found]) -> tuple[Found, list[Adaptation]]:
        """Search once; or search, estimate each utterance's transform, and search again."""
        projected = self.projection(frames)
        if self.first_pass is None:
            return find(self.hmm, projected)[0], [Adaptation.NONE] * len(frames)
        owners = torch.arange(len(frames))
        _, states = find(self.hmm._replace(mixtures=self.first_pass), projected)
        statistics = FmllrStatistics.zeros(frames.lengths, projected.dimension, frames.device)
        speech = self.hmm.tree.speech_only(states)
        statistics.add(self.hmm.mixtures, projected, speech, owners, aligner=self.first_pass)
        transforms = estimate_fmllr(statistics)
        return find(self.hmm, adapt(projected, transforms.matrices, owners))[0], transforms.kinds
