"""The ratemap as its definition reads, in SciPy at the full sampling rate.

It is the benchmark's peer and the tests' oracle, and shares no code with the product.
"""

import functools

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
    envelopes = np.abs(scipy.fft.ifft(spectra, size)[:, : len(waveform)])
    if settings.smoothing:
        decay = np.exp(-1 / (settings.smoothing * settings.sampling_rate))
        numerator, denominator = np.float32([1 - decay]), np.float32([1, -decay])
        envelopes = scipy.signal.lfilter(numerator, denominator, envelopes)
    return np.log(np.maximum(envelopes[:, hop - 1 :: hop].T, ENVELOPE_FLOOR))
