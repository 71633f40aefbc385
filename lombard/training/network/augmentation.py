"""Random changes to a network's inputs (B, time, channels), drawn from PyTorch's generator."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from lombard.features.lips.mouth import PICTURE

_MOST_SHIFT, _MOST_STRETCH, _MOST_CONTRAST = 0.12, 0.1, 0.3  # In half pictures, and as ratios.


def at_tempo(frames: Tensor, lengths: Tensor, tempo: float) -> tuple[Tensor, Tensor]:
    """Frames played `tempo` times as fast, and their counts."""
    if tempo == 1:
        return frames, lengths
    played = interpolate(frames.mT, scale_factor=1 / tempo, mode="linear").mT
    return played, (lengths / tempo).long().clamp(max=played.shape[1])


def mask(values: Tensor, extents: Tensor, dimension: int, count: int, widest: float) -> Tensor:
    """SpecAugment: zero `count` stretches of each utterance, within its first `extents` places."""
    widths, starts = torch.rand(2, len(values), count, 1, device=values.device)
    widths = widths * widest
    starts = starts * (extents.view(-1, 1, 1) - widths)
    places = torch.arange(values.shape[dimension], device=values.device)
    hidden = ((places >= starts) & (places < starts + widths)).any(1)
    return values.masked_fill(hidden.unsqueeze(3 - dimension), 0)


def jitter_pictures(pictures: Tensor) -> Tensor:
    """Move, stretch, mirror and dim each utterance's pictures, all of them alike."""
    count, device = len(pictures), pictures.device
    if pictures.shape[2] != math.prod(PICTURE):
        return pictures
    changes = 2 * torch.rand(count, 2, 3, device=device) - 1
    changes *= torch.tensor([_MOST_STRETCH, _MOST_STRETCH, _MOST_SHIFT], device=device)
    maps = torch.eye(2, 3, device=device) + changes
    mirrored, contrast = 2 * torch.rand(2, count, 1, device=device) - 1
    maps[:, 0] *= mirrored.sign()
    grid = affine_grid(maps, [count, 1, *PICTURE], align_corners=False)
    moved = grid_sample(pictures.unflatten(2, PICTURE), grid, "bilinear", "border", False)
    return moved.flatten(2).mul_(1 + _MOST_CONTRAST * contrast[..., None])
