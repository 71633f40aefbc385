"""Linear discriminant analysis of spliced frames, with tied states as the classes."""

from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.splicing import Projection, spliced

# Of the mean variance. It keeps a constant channel from making the scatter singular.
_RIDGE = 1e-6


class LdaStatistics(NamedTuple):
    counts: Tensor  # (classes,) float64, like the others
    sums: Tensor  # (classes, E), where E is the size of a spliced frame
    scatter: Tensor  # (E, E)

    @classmethod
    def zeros(cls, classes: int, size: int, device: torch.device) -> "LdaStatistics":
        shapes = ((classes,), (classes, size), (size, size))
        return cls(*(torch.zeros(shape, dtype=torch.float64, device=device) for shape in shapes))

    def add(self, frames: Frames, classes: Tensor) -> None:
        """A frame of class -1 is left out."""
        for rows, joined in spliced(frames, len(self.scatter) // frames.dimension // 2):
            (kept,) = (classes[rows] >= 0).nonzero(as_tuple=True)
            own, values = classes[rows][kept], joined.index_select(0, kept).double()
            self.counts.index_add_(0, own, values.new_ones(len(own)))
            self.sums.index_add_(0, own, values)
            self.scatter.addmm_(values.T, values)


def estimate_lda(statistics: LdaStatistics, dimension: int) -> Projection:
    """The `dimension` directions that best separate the classes, with unit variance within them."""
    counts, sums, scatter = statistics
    total = sums.sum(0)
    explained = (sums / counts.clamp(min=1)[:, None]).T @ sums
    between = (explained - total.outer(total) / counts.sum()) / counts.sum()
    within = (scatter - explained) / counts.sum()
    within.diagonal().add_(_RIDGE * within.diagonal().mean())
    # With fewer classes than directions, the spare ones go where the frames vary most.
    between += _RIDGE * within @ within / within.diagonal().mean()
    whitening = torch.linalg.inv(torch.linalg.cholesky(within))
    directions = torch.linalg.eigh(whitening @ between @ whitening.T).eigenvectors
    matrix = directions.flip(1)[:, :dimension].T @ whitening
    return Projection(matrix * matrix.gather(1, matrix.abs().argmax(1, keepdim=True)).sign())
