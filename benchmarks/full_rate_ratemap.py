"""The ratemap as its definition reads, in SciPy at the full sampling rate.

It is the benchmark's peer and the tests' oracle, and shares no code with the product.
"""

import functools
import math

import numpy as np
import scipy.fft
import scipy.signal

from lombard.features.ratemap import ENVELOPE_FLOOR, Ratemap

RINGING_SECONDS = 0.128


@functools.lru_cache(maxsize=4)
def analytic_filters(settings: Ratemap, size: int) -> np.ndarray:
    """One-sided spectra (channels, size // 2 + 1) of the gammatones' impulse responses."""
    ends = 21.4 * np.log10(
        4.37e-3 * np.array([settings.low_frequency, settings.high_frequency]) + 1
    )
    centres = (10 ** (np.linspace(*ends, settings.channels)[:, None] / 21.4) - 1) / 4.37e-3
    bandwidths = 1.019 * 24.7 * (4.37e-3 * centres + 1)
    time = np.arange(round(RINGING_SECONDS * settings.sampling_rate)) / settings.sampling_rate
    phases = 2 * np.pi * centres * time
    responses = time**3 * np.exp(-2 * np.pi * bandwidths * time) * np.cos(phases)
    responses /= np.abs(np.sum(responses * np.exp(-1j * phases), axis=1, keepdims=True))
    spectra = scipy.fft.rfft(responses, size)
    spectra[:, 1 : (size + 1) // 2] *= 2
    return spectra.astype(np.complex64)


def full_rate_ratemap(settings: Ratemap, waveform: np.ndarray) -> np.ndarray:
    """Frames (F, channels) of one float32 waveform."""
    hop = round(settings.frame_shift * settings.sampling_rate)
    size = scipy.fft.next_fast_len(len(waveform) + round(RINGING_SECONDS * settings.sampling_rate))
    spectra = analytic_filters(settings, size) * scipy.fft.rfft(waveform, size)
    frames = len(waveform) // hop
    envelopes = np.abs(scipy.fft.ifft(spectra, size)[:, : frames * hop])
    # Only the integrator's value at each frame's end is needed: a weighted sum, then a recursion.
    decay = (
        math.exp(-1 / (settings.smoothing * settings.sampling_rate)) if settings.smoothing else 0
    )
    weights = ((1 - decay) * decay ** np.arange(hop)[::-1]).astype(np.float32)
    sums = envelopes.reshape(settings.channels, frames, hop) @ weights
    smoothed = scipy.signal.lfilter([1], [1, -(decay**hop)], sums)
    return np.log(np.maximum(smoothed.T, ENVELOPE_FLOOR))
