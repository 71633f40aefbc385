"""The probability of each codeword in each tied state."""

import torch
from torch import Tensor

from lombard.models.discrete.codebooks import Codebooks

# A frame also counts for the codewords near its own, on the scale of the distance to the next.
_SPREAD = 1.0
# Frames' worth of the distribution of the state's root, and of a flat one for that.
_PRIOR_FRAMES, _FLAT_FRAMES = 20.0, 5.0


def count_codewords(counts: Tensor, codes: Tensor, states: Tensor) -> None:
    """Add frames of `codes` (N, streams) to `counts` (streams, K, states), int64."""
    for own, column in zip(counts, codes.long().T, strict=True):
        cells = column * own.shape[1] + states
        own += torch.bincount(cells, minlength=own.numel()).view_as(own)


def estimate_tables(counts: Tensor, codebooks: Codebooks, roots: Tensor) -> Tensor:
    """Log probabilities (streams, K, states), smoothed so that an unseen codeword is no veto.

    `roots` (states,) names the phone and state from which each tied state descends.
    """
    distances = codebooks.distances(codebooks.codewords)
    distances = distances - distances.diagonal(dim1=1, dim2=2)[..., None]
    nearest = distances.kthvalue(2, dim=2, keepdim=True).values.clamp(min=1e-6)
    smoothed = (-distances / (_SPREAD * nearest)).softmax(2).mT @ counts.double()
    pooled = torch.zeros_like(smoothed).index_add_(2, roots, smoothed)[..., roots]
    pooled += _FLAT_FRAMES / counts.shape[1]
    smoothed += _PRIOR_FRAMES * pooled / pooled.sum(1, keepdim=True)
    return (smoothed / smoothed.sum(1, keepdim=True)).log().float()
