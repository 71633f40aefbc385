"""Fourth-order gammatone filters on the ERB scale of Glasberg and Moore (1990)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial
from torch import Tensor

from lombard.units import Hertz

_ERB_AT_ZERO: Hertz = 24.7
_ERB_SLOPE = 0.00437
# A fourth-order gammatone's equivalent rectangular bandwidth is its parameter b over this.
_B_PER_ERB = 1.019
_NUDGE = 1e-5


@dataclass(frozen=True)
class FilterBank:
    """All that a device's kernel needs to turn samples into frames."""

    coefficients: Tensor  # (9, channels) float32: each channel's `sections`
    hop: int  # samples in a frame
    uptake: float  # the share of each envelope sample in the leaky integrator
    floor: float
    memory: int  # frames after which filters and integrator have forgotten a sound


def centre_frequencies(low: Hertz, high: Hertz, channels: int) -> np.ndarray:
    """Frequencies (channels,) from `low` to `high`, equally spaced in ERB number."""
    first, last = (math.log1p(_ERB_SLOPE * frequency) for frequency in (low, high))
    return np.expm1(np.linspace(first, last, channels)) / _ERB_SLOPE


def bandwidths(centres: np.ndarray) -> np.ndarray:
    """The parameter b, in hertz, of the impulse response t³ exp(-2πbt) cos(2πft)."""
    return _B_PER_ERB * _ERB_AT_ZERO * (1 + _ERB_SLOPE * centres)


def sections(centre: Hertz, bandwidth: Hertz, sampling_rate: int) -> list[float]:
    """The sampled gammatone, exactly, as four second-order sections with gain 1 at `centre`.

    Returns (g, a1, a2, b11, b12, b21, b22, b31, b32) of the transfer function in the delay u:

        g u (1 + b11 u + b12 u²)(1 + b21 u + b22 u²)(1 + b31 u + b32 u²) / (1 - a1 u - a2 u²)⁴
    """
    angle = 2 * math.pi * centre / sampling_rate
    # At a quarter of the sampling rate one zero lies at infinity.
    angle += _NUDGE * (abs(math.cos(angle)) < _NUDGE / 2)
    pole = np.exp(complex(-2 * math.pi * bandwidth / sampling_rate, angle))
    # The sum of (pu)ⁿn³ is pu(1 + 4pu + p²u²) / (1 - pu)⁴, and the gammatone is its real part.
    numerator = Polynomial([pole, 4 * pole**2, pole**3]) * Polynomial([1, -pole.conjugate()]) ** 4
    zeros = sorted(np.roots(numerator.coef.real), key=lambda zero: (abs(zero.imag), zero.real))
    pairs = [np.poly(zeros[first : first + 2]).real for first in (0, 2, 4)]
    denominator = np.poly([pole, pole.conjugate()]).real
    powers = np.exp(-1j * angle * np.arange(3))
    gain = abs((denominator @ powers) ** 4 / np.prod(pairs @ powers))
    return [gain, *-denominator[1:], *np.concatenate([pair[1:] for pair in pairs])]
