"""Linear functions of a frame and its neighbours: deltas, and projections such as LDA's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lombard.features.frames import Frames

_DELTA_REACH = 2
# A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
_ROWS_AT_ONCE = {"cpu": 2**11, "cuda": 2**18}


def spliced(frames: Frames, context: int) -> Iterator[tuple[slice, Tensor]]:
    """Runs of rows, each frame joined with `context` neighbours on either side, earliest first.

    An utterance's first and last frames stand in for the neighbours that it lacks.
    """
    first = frames.per_frame(frames.starts)[:, None]
    last = frames.per_frame(frames.starts + frames.lengths - 1)[:, None]
    shifts = torch.arange(-context, context + 1, device=frames.device)
    index = torch.arange(len(frames.values), device=frames.device)[:, None]
    step = _ROWS_AT_ONCE[frames.device.type]
    for start in range(0, len(index), step):
        rows = slice(start, start + step)
        neighbours = (index[rows] + shifts).clamp_(first[rows], last[rows])
        yield rows, frames.values.index_select(0, neighbours.flatten()).view(len(neighbours), -1)


@dataclass(frozen=True, eq=False)
class Projection:
    """y[t] = matrix @ concatenate(x[t - context], ..., x[t + context])."""

    matrix: Tensor  # (outputs, (2 * context + 1) * D)

    def __call__(self, frames: Frames) -> Frames:
        matrix = self.matrix.to(frames.values).T.contiguous()
        projected = frames.values.new_empty(len(frames.values), matrix.shape[1])
        for rows, joined in spliced(frames, len(matrix) // frames.dimension // 2):
            torch.mm(joined, matrix, out=projected[rows])
        return frames.with_values(projected)


def deltas(dimension: int, order: int) -> Projection:
    """Frames, then their first `order` time derivatives: slopes fitted over five frames."""
    slope = np.arange(-_DELTA_REACH, _DELTA_REACH + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    padded = [np.pad(taps, _DELTA_REACH * (order - rank)) for rank, taps in enumerate(filters)]
    return Projection(torch.from_numpy(np.kron(np.stack(padded), np.eye(dimension))))
