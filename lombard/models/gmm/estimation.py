"""The maximum-likelihood update of mixtures from their moments."""

from typing import NamedTuple

import torch
from torch import Tensor

from lombard.models.gmm.kernels import Moments
from lombard.models.gmm.mixtures import Mixtures

# A Gaussian with fewer frames keeps its mean and variance.
FEWEST_FRAMES = 10.0
# Of the variance of all the frames, in each dimension; the second is for constant dimensions.
_RELATIVE_FLOOR, _ABSOLUTE_FLOOR = 1e-3, 1e-6
_LEAST_COUNT = 1e-3


class Gain(NamedTuple):
    """How much an update raised its auxiliary function, in nats, and over how many frames."""

    objective: Tensor
    frames: Tensor


def overall_gaussian(moments: Moments) -> tuple[Tensor, Tensor]:
    """The mean and variance (D,) of all the frames."""
    count = moments.counts.sum()
    mean = moments.sums.sum(0) / count
    return mean, (moments.squares.sum(0) / count - mean.square()).clamp(min=_ABSOLUTE_FLOOR)


def variance_floor(moments: Moments) -> Tensor:
    return (_RELATIVE_FLOOR * overall_gaussian(moments)[1]).clamp(min=_ABSOLUTE_FLOOR)


def update_mixtures(mixtures: Mixtures, moments: Moments) -> tuple[Mixtures, Gain]:
    counts = moments.counts.clamp(min=_LEAST_COUNT)
    state_counts = torch.segment_reduce(counts, "sum", offsets=mixtures.offsets, unsafe=True)
    weights = (counts / state_counts[mixtures.states]).float()
    exact_means = moments.sums / counts[:, None]
    spread = (
        (moments.squares / counts[:, None]).addcmul_(exact_means, exact_means, value=-1).float()
    )
    seen = (counts >= FEWEST_FRAMES)[:, None]
    means = torch.where(seen, exact_means.float(), mixtures.means)
    floored = spread.clamp(min=variance_floor(moments).float())
    updated = Mixtures(
        weights, means, torch.where(seen, floored, mixtures.variances), mixtures.sizes
    )

    # The mean distance from a Gaussian's frames to it, before and after.
    before = (means - mixtures.means).square_().add_(spread).div_(mixtures.variances).sum(1)
    after = spread.div_(updated.variances).sum(1)
    per_frame = updated.peaks - mixtures.peaks + (before - after) / 2
    return updated, Gain(moments.counts @ per_frame.double(), moments.counts.sum())
