"""The maximisation that MLLT and fMLLR share.

For a batch of transforms W (S, D, E), whose first D columns are A, the objective is

    count * log|det A| + Σ_i (w_i · linear_i - w_i quadratic_i w_iᵀ / 2).

Kaldi updates one row at a time. Conjugate gradients move all rows at once, in a few large steps
that suit any device.
"""

from typing import NamedTuple

import torch
from torch import Tensor

_RIDGE = 1e-6


class TransformStatistics(NamedTuple):
    counts: Tensor  # (S,) float64, like the others
    linear: Tensor  # (S, D, E)
    quadratic: Tensor  # (S, D, E, E), of which only the lower triangles are read

    @classmethod
    def zeros(
        cls, owners: int, rows: int, columns: int, device: torch.device
    ) -> "TransformStatistics":
        shapes = ((owners,), (owners, rows, columns), (owners, rows, columns, columns))
        return cls(*(torch.zeros(shape, dtype=torch.float64, device=device) for shape in shapes))


def identities(like: Tensor) -> Tensor:
    """Transforms (S, D, E) that change nothing."""
    return torch.eye(*like.shape[1:]).to(like).repeat(len(like), 1, 1)


def maximise(statistics: TransformStatistics, steps: int) -> tuple[Tensor, Tensor]:
    """The transforms, and each one's gain (S,) over the identity, which is never negative."""
    # Rounding hides the order in which the sums were made, which the steps would magnify.
    counts, linear, lower = (tensor.float().double() for tensor in statistics)
    quadratic = torch.where(torch.ones_like(lower[0, 0], dtype=torch.bool).tril(), lower, lower.mT)
    diagonal = quadratic.diagonal(dim1=2, dim2=3)
    diagonal += _RIDGE * diagonal.mean(2, keepdim=True)
    # The search direction need not be exact, and in float32 it takes half the memory traffic.
    inverse = torch.cholesky_inverse(torch.linalg.cholesky_ex(quadratic).L).float()
    transforms, size = identities(linear), linear.shape[1]
    residual = linear - _apply(quadratic, transforms)
    gains, log_determinants, caution = counts * 0, counts * 0, torch.ones_like(counts)
    direction, last_gradient, last_slope = linear * 0, linear * 0, torch.ones_like(counts)
    for _ in range(steps):
        undo = torch.linalg.inv_ex(transforms[..., :size]).inverse
        gradient = residual.clone()
        gradient[..., :size] += counts[:, None, None] * undo.mT
        ascent = _apply(inverse, gradient.float()).double()
        momentum = (_dot(ascent, gradient - last_gradient) / last_slope).clamp(min=0)
        direction = ascent + momentum[:, None, None] * direction
        last_gradient, last_slope = gradient, _dot(ascent, gradient).clamp(min=1e-30)

        bent, turn = _apply(quadratic, direction), undo @ direction[..., :size]
        bend = _dot(direction, bent)
        curvature = (bend + counts * _dot(turn, turn.mT)).clamp(min=bend / 10 + 1e-30)
        step = caution * _dot(gradient, direction) / curvature
        moved = transforms[..., :size] + step[:, None, None] * direction[..., :size]
        moved_log_determinants = torch.linalg.slogdet(moved).logabsdet
        gain = counts * (moved_log_determinants - log_determinants)
        gain += step * _dot(residual, direction) - step.square() * bend / 2

        # A step that loses is not taken, and the next is shorter.
        better = gain > 0
        caution = torch.where(better, (2 * caution).clamp(max=1), caution / 4)
        step = torch.where(better, step, 0)[:, None, None]
        transforms, residual = transforms + step * direction, residual - step * bent
        log_determinants = torch.where(better, moved_log_determinants, log_determinants)
        gains += torch.where(better, gain, 0)
    return transforms, gains


def _apply(matrices: Tensor, rows: Tensor) -> Tensor:
    return (rows[..., None, :] @ matrices)[..., 0, :]


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum((1, 2))
