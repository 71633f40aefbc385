"""A trained acoustic model, and its two passes of search."""

from dataclasses import dataclass, replace

import torch

from lombard.features.frames import Frames
from lombard.features.splicing import Projection
from lombard.models.gmm.alignment import Alignment, Hmm, TiedGraphs, align
from lombard.models.gmm.fmllr import FmllrStatistics, Transforms, adapt, estimate_fmllr
from lombard.models.gmm.mixtures import Mixtures
from lombard.search.decode import Search


@dataclass(frozen=True, eq=False)
class GmmSystem:
    """`hmm` fits projected frames once they are adapted, and `first_pass` as they are."""

    phones: tuple[str, ...]
    projection: Projection
    hmm: Hmm
    first_pass: Mixtures
    pause_chance: float  # Of a silence between two words.

    def to(self, device: torch.device) -> "GmmSystem":
        hmm = self.hmm._replace(mixtures=self.hmm.mixtures.to(device))
        return replace(self, hmm=hmm, first_pass=self.first_pass.to(device))

    def search(
        self,
        frames: Frames,
        tied: TiedGraphs,
        grammar_weight: float,
        search: Search = Search.builtin,
    ) -> tuple[Alignment, Transforms]:
        """Search, estimate each utterance's transform, and search the adapted frames."""
        owners = torch.arange(len(frames))
        projected = self.projection(frames)
        unadapted = self.hmm._replace(mixtures=self.first_pass)
        first = align(unadapted, tied, projected, grammar_weight, search)
        statistics = FmllrStatistics.zeros(frames.lengths, projected.dimension, frames.device)
        states = self.hmm.tree.speech_only(tied.leaves[first.contexts])
        statistics.add(self.hmm.mixtures, projected, states, owners, aligner=self.first_pass)
        transforms = estimate_fmllr(statistics)
        adapted = adapt(projected, transforms.matrices, owners)
        return align(self.hmm, tied, adapted, grammar_weight, search), transforms
