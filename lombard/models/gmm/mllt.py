"""The maximum-likelihood linear transform: a rotation under which diagonal Gaussians fit best."""

from dataclasses import replace

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.gmm.estimation import Gain
from lombard.models.gmm.kernels import Moments, add_moments, expect, weighted_scatter
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.gmm.transform_solver import TransformStatistics, maximise

_STEPS = 40


def add_mllt_statistics(
    statistics: TransformStatistics, mixtures: Mixtures, frames: Frames, groups: Groups
) -> None:
    """Add Σ posterior / variance_i * (x - mean)(x - mean)ᵀ for each i, to statistics (1, D, D)."""
    size, precisions = frames.dimension, 1 / mixtures.variances
    weights = expect(precisions, mixtures, frames.values, groups)
    scatter = weighted_scatter(frames, weights, torch.zeros_like(frames.lengths), 1)
    # The terms with a mean in them need only each Gaussian's moments.
    moments = Moments.zeros(mixtures)
    add_moments(moments, mixtures, frames.values, groups)
    means = mixtures.means.double()
    pulls = moments.sums - moments.counts[:, None] * means / 2
    crossed = torch.stack([(means * own[:, None]).T @ pulls for own in precisions.T])
    statistics.quadratic.add_(scatter[..., :size, :size] - crossed - crossed.mT)
    statistics.counts.add_(moments.counts.sum())


def estimate_mllt(statistics: TransformStatistics) -> tuple[Tensor, Gain]:
    """The matrix (D, D) by which to multiply both frames and means."""
    transforms, gains = maximise(statistics, _STEPS)
    return transforms[0], Gain(gains[0], statistics.counts[0])


def rotate_means(mixtures: Mixtures, matrix: Tensor) -> Mixtures:
    return replace(mixtures, means=mixtures.means @ matrix.float().T)
