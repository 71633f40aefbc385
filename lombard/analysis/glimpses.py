"""Cooke's (2006) glimpse proportion: the cells of a ratemap in which speech stands above noise."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from lombard.acoustics.scene import Mixture
from lombard.features.ratemap import Ratemap
from lombard.units import Decibels

GLIMPSE: Decibels = 3.0


def glimpse_percent(
    mixture: Mixture, sampling_rate: int, gains: Sequence[Decibels] = (0.0,)
) -> Tensor:
    """(B, gains): of the cells within the level spans, with the speech raised so much."""
    hop = round(sampling_rate / 100)
    highest = min(Ratemap.high_frequency, 0.45 * sampling_rate)
    ratemap = Ratemap(sampling_rate, high_frequency=highest, frame_shift=hop / sampling_rate)
    (speech, counts), (noise, _) = (
        ratemap(each, mixture.lengths) for each in (mixture.speech, mixture.noise)
    )
    local = (speech - noise) * (20 / math.log(10))
    spans = mixture.spans
    frame = torch.arange(local.shape[1], device=local.device)
    inside = (frame >= spans[:, :1] // hop) & (
        frame < (spans[:, 1] // hop).clamp(max=counts)[:, None]
    )
    seen = [((local > GLIMPSE - gain).sum(2) * inside).sum(1) for gain in gains]
    cells = ratemap.channels * inside.sum(1, keepdim=True).clamp(min=1)
    return (100 * torch.stack(seen, 1).double() / cells).round(decimals=3)
