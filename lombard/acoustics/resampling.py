"""Changing the sampling rate, with no delay."""

import functools
import math

import torch
import torchaudio
from torch import Tensor

from lombard.errors import InputError

# A Kaiser-windowed sinc, flat to 90% of the lower Nyquist frequency.
_ZERO_CROSSINGS, _ROLLOFF, _KAISER_BETA = 64, 0.96, 12.0
_LARGEST_KERNEL = 2**21


def resample(waveforms: Tensor, from_rate: int, to_rate: int) -> Tensor:
    """Resample (..., T) to (..., ceil(T * to_rate / from_rate)) with no delay."""
    if min(from_rate, to_rate) <= 0:
        raise InputError(f"Cannot resample from {from_rate} to {to_rate} Hz: use positive rates.")
    if from_rate == to_rate:
        return waveforms
    common = math.gcd(from_rate, to_rate)
    down, up = from_rate // common, to_rate // common
    if down * up <= _LARGEST_KERNEL:
        return _resampler(down, up, waveforms.dtype, waveforms.device)(waveforms)
    # torchaudio's kernel has down x up entries: gigabytes at a rate such as 48,828 Hz.
    from scipy.signal import firwin, resample_poly

    cutoff = _ROLLOFF / max(down, up)
    taps = firwin(2 * round(_ZERO_CROSSINGS / cutoff) + 1, cutoff, window=("kaiser", _KAISER_BETA))
    resampled = resample_poly(waveforms.cpu().numpy(), up, down, axis=-1, window=taps)
    return torch.from_numpy(resampled).to(waveforms)


@functools.lru_cache(maxsize=8)
def _resampler(down: int, up: int, dtype: torch.dtype, device: torch.device) -> torch.nn.Module:
    return torchaudio.transforms.Resample(
        down, up, "sinc_interp_kaiser", _ZERO_CROSSINGS, _ROLLOFF, _KAISER_BETA, dtype=torch.float64
    ).to(device, dtype)
