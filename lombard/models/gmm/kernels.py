"""The three sums that take nearly all of the recipe's time, on whichever device has the frames."""

import importlib
from types import ModuleType
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.scoring import Windows

# A Gaussian with a smaller share of a frame gets none of it.
SMALLEST_POSTERIOR = 1e-3


class Moments(NamedTuple):
    """Sums over frames for each Gaussian, weighted by its posterior. All are float64."""

    counts: Tensor  # (G,)
    sums: Tensor  # (G, D)
    squares: Tensor  # (G, D)
    log_likelihoods: Tensor  # (states,)

    @classmethod
    def zeros(cls, mixtures: Mixtures) -> "Moments":
        shapes = (len(mixtures), mixtures.means.shape, mixtures.means.shape, len(mixtures.sizes))
        return cls(*(mixtures.means.new_zeros(shape, dtype=torch.float64) for shape in shapes))


def score_windows(mixtures: Mixtures, values: Tensor, windows: Windows, frames: int) -> Tensor:
    """Log-likelihoods (B, frames, C) of the rows `values` (N, D); -inf outside the windows."""
    _check(mixtures, values)
    return _kernels(values).score_windows(mixtures, values, windows, frames)


def add_moments(
    moments: Moments,
    mixtures: Mixtures,
    values: Tensor,
    groups: Groups,
    measured: Tensor | None = None,
) -> None:
    """Share each row of `values` among its state's Gaussians; sum it, or its row of `measured`."""
    measured = values if measured is None else measured
    _check(mixtures, values, measured)
    _kernels(values).add_moments(moments, mixtures, values, groups, measured)


def expect(table: Tensor, mixtures: Mixtures, values: Tensor, groups: Groups) -> Tensor:
    """Each frame's posterior mean (N, E) of the rows of `table` (G, E); zero if it has no state."""
    _check(mixtures, values)
    return _kernels(values).expect(table.contiguous(), mixtures, values, groups)


def weighted_scatter(
    frames: Frames, weights: Tensor, owners: Tensor, num_owners: int, first_row: int = 0
) -> Tensor:
    """out[o, i] = Σ weights[t, i] x[t] x[t]ᵀ in float64, over the utterances of owner o.

    Here x[t] is a frame followed by a 1, and `owners` (U,), on the CPU, is -1 for an utterance to
    leave out. Only the rows from `first_row` on are made, and only up to the diagonal.
    """
    (chosen,) = (owners >= 0).nonzero(as_tuple=True)
    spans = torch.stack([frames.starts, frames.lengths, owners], dim=1)[chosen]
    scatter = _kernels(weights).weighted_scatter(
        frames.values, weights, spans, num_owners, first_row
    )
    return scatter[:, : weights.shape[1], :, : frames.dimension + 1].tril(first_row)


def _kernels(tensor: Tensor) -> ModuleType:
    return importlib.import_module(f"lombard.models.gmm.{tensor.device.type}")


def _check(mixtures: Mixtures, *frames: Tensor) -> None:
    """Kernels follow pointers without checking."""
    shape = (len(frames[0]), mixtures.means.shape[1])
    for values in frames:
        if values.shape != shape or values.dtype != torch.float32 or not values.is_contiguous():
            raise ValueError(
                f"Frames must be contiguous float32 of shape {shape}, not {values.dtype} of shape "
                f"{tuple(values.shape)}."
            )
