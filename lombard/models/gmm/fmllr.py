"""Feature-space MLLR (Gales, 1998): an affine transform of each speaker's or utterance's frames."""

from enum import Enum
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.gmm.estimation import Gain
from lombard.models.gmm.kernels import expect, weighted_scatter
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.gmm.transform_solver import TransformStatistics, maximise

_STEPS = 12


class Adaptation(Enum):
    """The kinds of transform, the richest first."""

    FULL = "full"
    DIAGONAL = "diagonal"
    OFFSET = "offset"
    NONE = "none"


# Frames of speech that each kind needs.
FEWEST_FRAMES = {
    Adaptation.FULL: 500,
    Adaptation.DIAGONAL: 100,
    Adaptation.OFFSET: 20,
    Adaptation.NONE: 0,
}


class Transforms(NamedTuple):
    matrices: Tensor  # (S, D, D + 1) float64: the last column is the offset
    kinds: list[Adaptation]
    gain: Gain  # for each transform

    @property
    def log_determinants(self) -> Tensor:
        return torch.linalg.slogdet(self.matrices[..., :-1]).logabsdet


def add_fmllr_statistics(
    statistics: TransformStatistics,
    mixtures: Mixtures,
    frames: Frames,
    states: Tensor,
    owners: Tensor,
    aligner: Mixtures | None = None,
) -> None:
    """Add to statistics (S, D, D + 1) the frames of each utterance whose owner is not -1.

    `states` is each frame's, or -1. Posteriors come from `aligner`, if it is given: a model with
    the same Gaussians as `mixtures` that fits the frames as they are now.
    """
    size, num_owners = frames.dimension, len(statistics.counts)
    frame_owners = frames.per_frame(owners)
    states = torch.where(frame_owners >= 0, states, -1)
    groups = Groups.of(states, len(mixtures.sizes))
    table = torch.cat([1 / mixtures.variances, mixtures.means / mixtures.variances], dim=1)
    precisions, pulls = expect(table, aligner or mixtures, frames.values, groups).chunk(2, dim=1)
    statistics.counts.add_(torch.bincount(frame_owners[groups.rows], minlength=num_owners))
    statistics.quadratic.add_(weighted_scatter(frames, precisions, owners, num_owners))
    statistics.linear.add_(weighted_scatter(frames, pulls, owners, num_owners, size)[:, :, 0])


def estimate_fmllr(statistics: TransformStatistics) -> Transforms:
    """For each owner, the richest kind of transform that its count allows."""
    counts, linear, quadratic = statistics
    kinds = [
        next(kind for kind, fewest in FEWEST_FRAMES.items() if count >= fewest)
        for count in counts.tolist()
    ]
    matrices, gains = statistics.identities(), torch.zeros_like(counts)
    for kind in set(kinds) - {Adaptation.NONE}:
        chosen = [owner for owner, own in enumerate(kinds) if own is kind]
        part = TransformStatistics(counts[chosen], linear[chosen], quadratic[chosen])
        matrices[chosen], gains[chosen] = (
            maximise(part, _STEPS) if kind is Adaptation.FULL else _by_dimension(part, kind)
        )
    return Transforms(matrices, kinds, Gain(gains, counts))


def _by_dimension(statistics: TransformStatistics, kind: Adaptation) -> tuple[Tensor, Tensor]:
    """In each dimension maximise n log a + a kx + b k1 - (a² gxx + 2ab gx1 + b² g11) / 2."""
    counts, linear, quadratic = statistics
    n, kx, k1 = counts[:, None], linear.diagonal(dim1=1, dim2=2), linear[..., -1]
    gxx = quadratic.diagonal(dim1=2, dim2=3).diagonal(dim1=1, dim2=2)
    gx1, g11 = quadratic[:, :, -1].diagonal(dim1=1, dim2=2), quadratic[:, :, -1, -1]
    scale = torch.ones_like(kx)
    if kind is Adaptation.DIAGONAL:
        spread, pull = gxx - gx1.square() / g11, kx - k1 * gx1 / g11
        root = (pull + (pull.square() + 4 * spread * n).sqrt()) / (2 * spread)
        # Constant frames, as in digital silence, would be stretched without end.
        scale = torch.where(spread > 1e-4 * n, root, scale)
    offset = (k1 - scale * gx1) / g11
    gains = n * scale.log() + (scale - 1) * kx + offset * k1
    gains -= ((scale.square() - 1) * gxx + 2 * scale * offset * gx1 + offset.square() * g11) / 2
    return torch.cat([scale.diag_embed(), offset[..., None]], dim=2), gains.sum(1)


def adapt(frames: Frames, matrices: Tensor, owners: Tensor) -> Frames:
    """Transform each utterance by its owner's matrix. One whose owner is -1 stays as it is."""
    adapted, matrices = frames.values.clone(), matrices.float()
    run_owners, sizes = owners.unique_consecutive(return_counts=True)
    ends = frames.lengths.cumsum(0)[sizes.cumsum(0) - 1].tolist()
    for owner, start, end in zip(run_owners.tolist(), [0, *ends], ends, strict=False):
        if owner >= 0:
            rotation, offset = matrices[owner, :, :-1], matrices[owner, :, -1]
            torch.addmm(offset, frames.values[start:end], rotation.T, out=adapted[start:end])
    return frames.with_values(adapted)
