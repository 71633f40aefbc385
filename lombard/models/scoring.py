"""What a search asks of any model: the scores of some states, each over some frames."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from lombard.features.frames import Frames


class Windows(NamedTuple):
    """Column c of utterance b is state `states[b, c]`, over frames `begins[b, c]:ends[b, c]`.

    Neighbouring columns of the same slot must have the same window.
    """

    starts: Tensor  # (B,) int64: each utterance's first row
    states: Tensor  # (B, C) int64, like the others
    slots: Tensor
    begins: Tensor
    ends: Tensor

    @classmethod
    def whole(cls, starts: Tensor, lengths: Tensor, states: int) -> "Windows":
        """A column for every state, over all the frames of each utterance."""
        every = torch.arange(states, device=starts.device).expand(len(starts), -1)
        return cls(starts, every, 0 * every, 0 * every, lengths[:, None].expand_as(every))

    def rows(self, frames: int, count: int) -> Tensor:
        """(B, frames): each utterance's rows among `count`, and then any."""
        time = torch.arange(frames, device=self.starts.device)
        return (self.starts[:, None] + time).clamp(max=count - 1)

    def mask_(self, scores: Tensor) -> Tensor:
        """Put -inf in scores (B, frames, C) outside the windows."""
        time = torch.arange(scores.shape[1], device=scores.device)[:, None]
        outside = (time < self.begins[:, None]) | (time >= self.ends[:, None])
        return scores.masked_fill_(outside, -torch.inf)


class Scorer(Protocol):
    """An HMM with outputs of any kind."""

    @property
    def transitions(self) -> Tensor: ...

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor: ...


Found = TypeVar("Found")
# A search of some graph: what it found, and the tied state of each frame, or -1.
Finder = Callable[[Scorer, Frames], tuple[Found, Tensor]]
