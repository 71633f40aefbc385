"""MLLR (Leggetter and Woodland, 1995): an affine transform of the means in each class of a tree."""

from dataclasses import replace

import torch
from torch import Tensor

from lombard.models.gmm.estimation import Gain
from lombard.models.gmm.kernels import Moments
from lombard.models.gmm.mixtures import Mixtures

FEWEST_FRAMES = 700.0  # A class with fewer shares the transform of its parent.
_ROUNDS = 10
_RIDGE = 1e-6


def regression_tree(mixtures: Mixtures, classes: int) -> Tensor:
    """The Gaussians (nodes, G) in each node: all in the first, and a child's after its parent's.

    The class whose means are most spread is halved, until there are `classes`.
    """
    points = (mixtures.means / mixtures.variances.mean(0).sqrt()).double()
    members, leaves = [torch.ones_like(points[:, 0], dtype=torch.bool)], [0]

    def centred(node: int) -> Tensor:
        return points[members[node]] - points[members[node]].mean(0)

    while len(leaves) < min(classes, len(points.unique(dim=0))):
        node = max(leaves, key=lambda leaf: float(centred(leaf).square().sum()))
        own = centred(node)
        side = own @ torch.linalg.eigh(own.T @ own).eigenvectors[:, -1] > 0
        for _ in range(_ROUNDS):
            side = (
                torch.cdist(own, torch.stack([own[~side].mean(0), own[side].mean(0)])).argmin(1) > 0
            )
        leaves.remove(node)
        for half in (side, ~side):
            leaves.append(len(members))
            members.append(members[node].masked_scatter(members[node], half))
    return torch.stack(members)


def estimate_mllr(mixtures: Mixtures, moments: Moments, tree: Tensor) -> tuple[Mixtures, Gain]:
    """Each Gaussian is moved by the deepest of its nodes that has enough frames, if any has."""
    old, precisions = mixtures.means.double(), 1 / mixtures.variances.double()
    extended, means = torch.nn.functional.pad(old, (0, 1), value=1), old.clone()
    weights = moments.counts[:, None] * precisions
    pulls = (moments.sums - moments.counts[:, None] * old) * precisions
    for own in tree:
        if moments.counts[own].sum() >= FEWEST_FRAMES:
            x = extended[own]
            quadratic = torch.stack([(x.T * column) @ x for column in weights[own].T])
            # The change is what is solved for, so the ridge holds unseen directions still.
            diagonal = quadratic.diagonal(dim1=1, dim2=2)
            diagonal += _RIDGE * diagonal.mean(1, keepdim=True)
            means[own] = old[own] + x @ torch.linalg.solve(quadratic, pulls[own].T @ x).T
    moved = means - old
    gain = (moved * pulls - moved.square() * weights / 2).sum()
    return replace(mixtures, means=means.float()), Gain(gain, moments.counts.sum())
