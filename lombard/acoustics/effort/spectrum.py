"""Spectral tilt and formants: measuring the one, and changing both."""

import numpy as np
import torch
from torch import Tensor

from lombard.acoustics.effort.profile import Change
from lombard.units import Hertz, Seconds

_WINDOW: Seconds = 0.032
_TILT_BAND: tuple[Hertz, Hertz] = (200.0, 5080.0)
_EMPHASIS: Hertz = 50.0
_SMOOTHING: Hertz = 40.0  # Keeps the envelope from following single harmonics.
# F1 lies below the first, F2 between the next two, and nothing moves above the last.
_KNOTS: tuple[Hertz, ...] = (800.0, 1300.0, 2400.0, 3600.0)
_MOST_GAIN = 10.0
# As Praat measures real speech, formants follow this share of a warp, and tilt alone raises F1 by
# this many percent for each dB an octave. Both are allowed for.
_FOLLOWING, _F1_PER_TILT = 0.8, 3.5


def spectral_tilt(waveform: Tensor, rate: int) -> float:
    """dB an octave: the slope of the long-term spectrum's thirds of octaves, 200 to 5,080 Hz."""
    return _slope(_spectra(waveform, rate), rate)


def reshape(waveform: Tensor, rate: int, change: Change, tilt: float) -> Tensor:
    """With its formants moved, and with this `tilt`, whatever else has changed it."""
    spectra = _spectra(waveform, rate)
    frequencies = np.linspace(0, rate / 2, spectra.shape[1])
    first = np.clip((change.f1 - _F1_PER_TILT * change.tilt) / _FOLLOWING, -40, 40)
    if first or change.f2:
        spectra = spectra * _formant_gains(spectra, frequencies, first, change.f2 / _FOLLOWING)
    octaves = torch.from_numpy(np.log2(frequencies.clip(*_TILT_BAND) / 1000)).float()
    spectra = spectra * 10 ** ((tilt - _slope(spectra, rate)) * octaves / 20)
    window = _window(rate)
    return torch.istft(spectra.T, len(window), window=window, length=len(waveform))


def _window(rate: int) -> Tensor:
    return torch.hann_window(4 * round(_WINDOW * rate / 4))


def _spectra(waveform: Tensor, rate: int) -> Tensor:
    window = _window(rate)
    return torch.stft(
        waveform, len(window), window=window, pad_mode="constant", return_complex=True
    ).T


def _power(spectra: Tensor) -> Tensor:
    return spectra.real.square() + spectra.imag.square()


def _slope(spectra: Tensor, rate: int) -> float:
    power, frequencies = _power(spectra).sum(0).numpy(), np.linspace(0, rate / 2, spectra.shape[1])
    low, high = _TILT_BAND[0], min(_TILT_BAND[1], 0.45 * rate)
    edges = np.searchsorted(frequencies, low * 2 ** (np.arange(3 * np.log2(high / low)) / 3))
    density = np.add.reduceat(power, edges)[:-1] / np.diff(edges)
    return float(np.polyfit(np.arange(len(density)) / 3, 10 * np.log10(density + 1e-20), 1)[0])


def _formant_gains(spectra: Tensor, frequencies: np.ndarray, f1: float, f2: float) -> Tensor:
    """What turns each frame's all-pole envelope into a warped copy, at the same power."""
    power, top = _power(spectra), frequencies[-1]
    pole = np.exp(-np.pi * _EMPHASIS / top)
    emphasis = 1 + pole**2 - 2 * pole * np.cos(np.pi * frequencies / top)
    lags = np.arange(round(top / 500) + 3)
    taper = np.exp(-0.5 * (np.pi * _SMOOTHING * lags / top) ** 2)
    cosines = emphasis[:, None] * np.cos(np.pi * np.outer(frequencies / top, lags)) * taper
    correlations = power.double() @ torch.from_numpy(cosines)
    correlations[:, 0] += 1e-6 * correlations[:, 0] + 1e-20
    toeplitz = correlations[:, np.abs(lags[:-1, None] - lags[:-1])]
    filters = torch.cat(
        [torch.ones(len(power), 1), -torch.linalg.solve(toeplitz, correlations[:, 1:]).float()], 1
    )

    knots = np.array([0, *_KNOTS, max(top, 2 * _KNOTS[-1])])
    moved = np.maximum.accumulate(knots * (1 + np.array([0, f1, f2, f2, 0, 0]) / 100))

    def inverse_envelope(at: np.ndarray) -> Tensor:
        turns = torch.from_numpy(np.pi * np.outer(lags, at / top)).float()
        return (filters @ turns.cos()).square() + (filters @ turns.sin()).square()

    gains = inverse_envelope(frequencies) / inverse_envelope(np.interp(frequencies, moved, knots))
    gains = gains.clamp(_MOST_GAIN**-2, _MOST_GAIN**2)
    return (gains * (power.sum(1) / (gains * power).sum(1).clamp(min=1e-30))[:, None]).sqrt()
