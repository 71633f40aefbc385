"""The level rule of Marxer et al. (2018), section 4.2."""

from enum import Enum

import numpy as np
import torch
from torch import Tensor

from lombard.units import Decibels

REFERENCE_RMS = 0.05
# 120 dB below full scale: less than the smallest step of 16-bit audio.
SILENT_RMS = 1e-6


class Level(Enum):
    """How loud an utterance is made, over its level span."""

    normalised = "normalised"  # REFERENCE_RMS: plain and compensated Lombard speech
    lombard = "lombard"  # REFERENCE_RMS times the utterance's Lombard gain
    recorded = "recorded"  # as it is in its file


def noise_rms(snr: Decibels) -> float:
    """The level of noise that is `snr` below plain speech."""
    return REFERENCE_RMS * 10 ** (-snr / 20)


def rms(waveforms: Tensor, lengths: Tensor, spans: Tensor | None = None) -> Tensor:
    """Root mean square (B,) of waveforms (B, T), over samples [start, end) of `spans` (B, 2).

    Without `spans`, over the first `lengths` (B,) samples. Padding never counts.
    """
    if spans is None:
        starts, ends = torch.zeros_like(lengths), lengths
    else:
        starts, ends = spans[:, 0], torch.minimum(spans[:, 1], lengths)
    if waveforms.is_cpu:
        # A mask would cost several passes over memory, and slices cost one.
        norms = waveforms.new_empty(len(waveforms))
        for row, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            stretch = waveforms[row, start:end]
            norms[row] = stretch.dot(stretch).sqrt()
    else:
        time = torch.arange(waveforms.shape[1], device=waveforms.device)
        inside = (time >= starts[:, None]) & (time < ends[:, None])
        norms = torch.linalg.vector_norm(torch.where(inside, waveforms, 0), dim=1)
    return norms / (ends - starts).clamp(min=1).sqrt()


def zero_padding_(waveforms: Tensor, lengths: Tensor) -> Tensor:
    """Zero what lies past `lengths` (B,) in waveforms (B, T), in place."""
    if waveforms.is_cpu:
        for waveform, length in zip(waveforms, lengths.tolist(), strict=True):
            waveform[length:] = 0
        return waveforms
    time = torch.arange(waveforms.shape[1], device=waveforms.device)
    return waveforms.masked_fill_(time >= lengths[:, None], 0)


def flat_share(samples: np.ndarray) -> float:
    """The share of samples that repeat the highest or lowest value, as clipped ones do."""
    extreme = (samples == samples.max()) | (samples == samples.min())
    return float((extreme[1:] & (np.diff(samples) == 0) & (samples[1:] != 0)).sum() / len(samples))
