"""Fourth-order gammatone filters on the ERB scale of Glasberg and Moore (1990)."""

import math

import torch
from torch import Tensor

from lombard.units import Hertz

_ERB_AT_ZERO: Hertz = 24.7
_ERB_SLOPE = 0.00437
# A fourth-order gammatone's equivalent rectangular bandwidth is its parameter b over this.
_B_PER_ERB = 1.019


def centre_frequencies(low: Hertz, high: Hertz, channels: int) -> Tensor:
    """Frequencies (channels,) from `low` to `high`, equally spaced in ERB number, as float64."""
    ends = (math.log1p(_ERB_SLOPE * frequency) for frequency in (low, high))
    return torch.linspace(*ends, channels, dtype=torch.float64).expm1() / _ERB_SLOPE


def bandwidths(centres: Tensor) -> Tensor:
    """The parameter b, in hertz, of the impulse response t³ exp(-2πbt) cos(2πft)."""
    return _B_PER_ERB * _ERB_AT_ZERO * (1 + _ERB_SLOPE * centres)


def frequency_responses(centres: Tensor, frequencies: Tensor, sampling_rate: int) -> Tensor:
    """Responses (channels, frequencies) of the sampled gammatones, with gain 1 at each centre."""
    centres = centres[:, None]
    decays = bandwidths(centres)

    def at(frequency: Tensor) -> Tensor:
        # The cosine is two complex exponentials, and n³zⁿ sums to z(1 + 4z + z²) / (1 - z)⁴.
        offsets = torch.stack([centres - frequency, -centres - frequency])
        z = torch.exp(2 * math.pi / sampling_rate * (1j * offsets - decays))
        return (z * (1 + 4 * z + z * z) / (1 - z).square().square()).sum(dim=0)

    return at(frequencies) / at(centres).abs()
