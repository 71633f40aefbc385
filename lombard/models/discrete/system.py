"""A trained HMM of tied triphones whose outputs are codewords."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.splicing import Projection
from lombard.models.discrete.codebooks import Codebooks
from lombard.models.gmm.fmllr import Adaptation
from lombard.models.gmm.tree import Tree
from lombard.models.scoring import Finder, Found, Windows


class DiscreteHmm(NamedTuple):
    tree: Tree
    transitions: Tensor
    tables: Tensor  # (streams, K, tied states) log probabilities

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor:
        """As `score_windows`, for rows of codewords. The streams count as independent."""
        codes = values[windows.rows(frames, len(values))].long()
        scores = values.new_zeros(*codes.shape[:2], windows.states.shape[1])
        for stream, table in enumerate(self.tables):
            scores += table[codes[..., stream, None], windows.states[:, None]]
        return windows.mask_(scores)


@dataclass(frozen=True, eq=False)
class DiscreteSystem:
    phones: tuple[str, ...]
    projection: Projection
    hmm: DiscreteHmm
    codebooks: Codebooks
    pause_chance: float  # Of a silence between two words.

    @property
    def device(self) -> torch.device:
        return self.hmm.tables.device

    def to(self, device: torch.device) -> "DiscreteSystem":
        hmm = self.hmm._replace(tables=self.hmm.tables.to(device))
        return replace(self, hmm=hmm, codebooks=self.codebooks.to(device))

    def search(self, frames: Frames, find: Finder[Found]) -> tuple[Found, list[Adaptation]]:
        found, _ = find(self.hmm, self.codebooks(self.projection(frames)))
        return found, [Adaptation.NONE] * len(frames)
