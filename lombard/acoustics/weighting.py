"""A-weighted power (IEC 61672), frame by frame."""

import functools

import torch
from torch import Tensor
from torch.nn.functional import pad

from lombard.units import Seconds

FRAME: Seconds = 0.032
_POLES = (20.598997, 107.65265, 737.86223, 12194.217)
# A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
_CPU_SAMPLES_AT_ONCE = 2**17


def a_weighting(frequencies: Tensor) -> Tensor:
    """The gain in power at frequencies in Hz: 1 at 1 kHz."""

    def unscaled(square: Tensor | float) -> Tensor | float:
        low, middle, upper, top = (square + pole**2 for pole in _POLES)
        return square**4 / (low**2 * middle * upper * top**2)

    return torch.as_tensor(unscaled(frequencies.double() ** 2) / unscaled(1e6))


def a_weighted_frames(
    waveforms: Tensor, lengths: Tensor, sampling_rate: int
) -> tuple[Tensor, Tensor]:
    """Mean squares (B, F) under Hann windows that overlap by half, and which lie within `lengths`.

    A waveform that is shorter than a frame has one, padded with zeros.
    """
    window, weights = _window_and_weights(sampling_rate, waveforms.device)
    size, hop = len(window), len(window) // 2
    if waveforms.shape[1] < size:
        waveforms = pad(waveforms, (0, size - waveforms.shape[1]))
    rows = max(_CPU_SAMPLES_AT_ONCE // waveforms.shape[1], 1) if waveforms.is_cpu else len(lengths)
    powers = torch.cat(
        [
            torch.view_as_real(torch.fft.rfft(part.unfold(1, size, hop) * window))
            .square_()
            .flatten(2)
            @ weights
            for part in waveforms.float().split(rows)
        ]
    )
    counts = ((lengths - size) // hop + 1).clamp(min=1)
    return powers, torch.arange(powers.shape[1], device=powers.device) < counts[:, None]


def a_weighted_power(waveform: Tensor, sampling_rate: int) -> float:
    """The mean square of a whole waveform (T,)."""
    spectrum = torch.fft.fft(waveform.double(), norm="forward").abs().square()
    return float(spectrum @ a_weighting(torch.fft.fftfreq(len(waveform), 1 / sampling_rate)))


@functools.lru_cache(maxsize=8)
def _window_and_weights(sampling_rate: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The weights are for the real and imaginary part of each bin in turn."""
    window = torch.hann_window(2 * round(FRAME * sampling_rate / 2))
    weights = a_weighting(torch.fft.rfftfreq(len(window), 1 / sampling_rate))
    weights[:-1] *= 2  # For the negative frequencies.
    weights /= len(window) * window.square().sum()
    return window.to(device), weights.float().repeat_interleave(2).to(device)
