"""Feature-space MLLR (Gales, 1998): an affine transform of each speaker's or utterance's frames."""

from enum import Enum
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.gmm.estimation import Gain
from lombard.models.gmm.kernels import expect, weighted_scatter
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.gmm.transform_solver import TransformStatistics, identities, maximise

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


class FmllrStatistics(NamedTuple):
    """For S owners, in float64. In dimension i, p is a frame's expected precision."""

    counts: Tensor  # (S,)
    linear: Tensor  # (S, D, D + 1)
    moments: Tensor  # (3, S, D): Σ p, Σ p x_i and Σ p x_i², unless `quadratic` holds them
    quadratic: Tensor  # (F, D, D + 1, D + 1), for the F owners that may get a full transform
    places: Tensor  # (S,) int64 on the CPU: an owner's place among those, or -1

    @classmethod
    def zeros(cls, most_frames: Tensor, size: int, device: torch.device) -> "FmllrStatistics":
        """`most_frames` (S,), on the CPU, bounds each owner's count."""
        owners, enough = len(most_frames), most_frames >= FEWEST_FRAMES[Adaptation.FULL]
        wide = (size, size + 1, size + 1)
        shapes = ((owners,), (owners, *wide[:2]), (3, owners, size), (int(enough.sum()), *wide))
        counts, linear, moments, quadratic = (
            torch.zeros(shape, dtype=torch.float64, device=device) for shape in shapes
        )
        return cls(counts, linear, moments, quadratic, (enough.cumsum(0) * enough) - 1)

    @property
    def sums(self) -> tuple[Tensor, ...]:
        return self[:-1]

    def add(
        self,
        mixtures: Mixtures,
        frames: Frames,
        states: Tensor,
        owners: Tensor,
        aligner: Mixtures | None = None,
    ) -> None:
        """Add the frames of each utterance whose owner is not -1.

        `states` is each frame's, or -1. Posteriors come from `aligner`, if it is given: a model
        with the same Gaussians as `mixtures` that fits the frames as they are now.
        """
        size, num_owners = frames.dimension, len(self.counts)
        frame_owners = frames.per_frame(owners)
        groups = Groups.of(torch.where(frame_owners >= 0, states, -1), len(mixtures.sizes))
        table = torch.cat([1 / mixtures.variances, mixtures.means / mixtures.variances], dim=1)
        expected = expect(table, aligner or mixtures, frames.values, groups)
        precisions, pulls = expected.chunk(2, dim=1)

        def last_rows(weights: Tensor, whose: Tensor) -> Tensor:
            return weighted_scatter(frames, weights, whose, num_owners, size)[:, :, 0]

        self.counts.add_(torch.bincount(frame_owners[groups.rows], minlength=num_owners))
        self.linear.add_(last_rows(pulls, owners))
        places = torch.where(owners >= 0, self.places[owners], -1)
        if (places >= 0).any():
            self.quadratic.add_(weighted_scatter(frames, precisions, places, len(self.quadratic)))
        if (others := torch.where(places < 0, owners, -1)).max() >= 0:
            weighted = last_rows(precisions * frames.values, others)
            self.moments[0] += last_rows(precisions, others)[..., -1]
            self.moments[1] += weighted[..., -1]
            self.moments[2] += weighted.diagonal(dim1=1, dim2=2)


def estimate_fmllr(statistics: FmllrStatistics) -> Transforms:
    """For each owner, the richest kind of transform that its count allows."""
    counts, linear, moments, quadratic, places = statistics
    kinds = [
        next(kind for kind, fewest in FEWEST_FRAMES.items() if count >= fewest)
        for count in counts.tolist()
    ]
    moments = moments.clone()
    last_rows = quadratic[:, :, -1]
    squares = quadratic.diagonal(dim1=2, dim2=3).diagonal(dim1=1, dim2=2)
    moments[:, places >= 0] = torch.stack(
        [last_rows[..., -1], last_rows.diagonal(dim1=1, dim2=2), squares]
    )
    matrices, gains = identities(linear), torch.zeros_like(counts)
    for kind in set(kinds) - {Adaptation.NONE}:
        own = [owner for owner, each in enumerate(kinds) if each is kind]
        if kind is Adaptation.FULL:
            part = TransformStatistics(counts[own], linear[own], quadratic[places[own]])
            matrices[own], gains[own] = maximise(part, _STEPS)
        else:
            matrices[own], gains[own] = _by_dimension(
                counts[own], linear[own], moments[:, own], kind
            )
    return Transforms(matrices, kinds, Gain(gains, counts))


def _by_dimension(
    counts: Tensor, linear: Tensor, moments: Tensor, kind: Adaptation
) -> tuple[Tensor, Tensor]:
    """In each dimension maximise n log a + a kx + b k1 - (a² gxx + 2ab gx1 + b² g11) / 2."""
    n, kx, k1 = counts[:, None], linear.diagonal(dim1=1, dim2=2), linear[..., -1]
    g11, gx1, gxx = moments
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
