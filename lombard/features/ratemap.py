"""The ratemap of Brown and Cooke (1994): log envelopes of a gammatone filter bank."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from lombard.acoustics.convolution import Convolution
from lombard.acoustics.levels import zero_padding_
from lombard.errors import InputError
from lombard.features.gammatone import FilterBank, bandwidths, centre_frequencies, sections
from lombard.features.layout import require_whole_hop
from lombard.threads import one_thread
from lombard.units import Hertz, Seconds

# 94 dB below speech at the reference level: about the rounding noise of 16-bit audio in a channel.
ENVELOPE_FLOOR = 1e-6

_MOST_CHANNELS = 512
# Past these two, float32 is too coarse for the poles of the lowest filter.
_HIGHEST_SAMPLING_RATE = 48_000
_LOWEST_FREQUENCY: Hertz = 20.0
_FRAME_SHIFTS: tuple[Seconds, Seconds] = (0.001, 0.1)
_LONGEST_SMOOTHING: Seconds = 1.0

# Long enough for the infrasound in real recordings, which the skirts of the filters let through.
_HILBERT_REACH: Seconds = 0.25
_HILBERT_KAISER_BETA = 6.0
_EARLY_START: Seconds = 0.06
# Time for a sound to fade by 150 dB: from a filter in units of 1 / b, then in time constants.
_FILTER_MEMORY, _INTEGRATOR_MEMORY = 4.2, 17.0


@dataclass(frozen=True)
class Ratemap:
    """Gammatone filters, Hilbert envelope, leaky integrator, sampling, natural logarithm.

    Frame i stands for the time [i, i + 1) x `frame_shift`, and holds the integrator's value at
    the last sample of it. `smoothing` is the integrator's time constant; at 0 the envelope itself
    is sampled. A steady tone of amplitude A at a channel's centre gives log A.
    """

    sampling_rate: int = 16000
    channels: int = 32
    low_frequency: Hertz = 100.0
    high_frequency: Hertz = 7000.0
    frame_shift: Seconds = 0.01
    smoothing: Seconds = 0.008

    def __post_init__(self) -> None:
        for name, lowest, highest, unit in (
            ("sampling_rate", 1000, _HIGHEST_SAMPLING_RATE, " Hz"),
            ("channels", 2, _MOST_CHANNELS, ""),
            ("frame_shift", *_FRAME_SHIFTS, " s"),
            ("smoothing", 0, _LONGEST_SMOOTHING, " s"),
        ):
            if not lowest <= (value := getattr(self, name)) <= highest:
                raise InputError(
                    f"The ratemap's {name} is {value}. Set it from {lowest} to {highest}{unit}."
                )
        if (
            not _LOWEST_FREQUENCY
            <= self.low_frequency
            < self.high_frequency
            < self.sampling_rate / 2
        ):
            raise InputError(
                f"The ratemap's channels run from {self.low_frequency} to {self.high_frequency} "
                f"Hz. Set low_frequency to {_LOWEST_FREQUENCY:g} Hz or more, and high_frequency "
                f"between that and half the sampling rate, {self.sampling_rate / 2:g} Hz."
            )
        require_whole_hop("ratemap", self.frame_shift, self.sampling_rate)

    @property
    def dimension(self) -> int:
        return self.channels

    @property
    def hop(self) -> int:
        """Samples in a frame."""
        return round(self.frame_shift * self.sampling_rate)

    @property
    def centre_frequencies(self) -> np.ndarray:
        return centre_frequencies(self.low_frequency, self.high_frequency, self.channels)

    @property
    def lag(self) -> int:
        """Frames by which a change in the sound shows late, on a logarithmic scale.

        It is the filters' mean group delay, and the time that the integrator takes to lose 20 dB,
        less the half frame by which a frame's value is newer than its middle.
        """
        delay = np.mean(4 / (2 * math.pi * bandwidths(self.centre_frequencies)))
        return max(round((delay + self.smoothing * math.log(10)) / self.frame_shift - 0.5), 0)

    def __call__(self, waveforms: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Waveforms (B, T) to frames (B, T // hop, channels) and their counts `lengths // hop`.

        The padding of the waveforms may hold anything; that of the frames is zero.
        """
        width, device = waveforms.shape[1], waveforms.device
        frames, frame_lengths = width // self.hop, lengths // self.hop
        if frames == 0 or len(waveforms) == 0:
            return torch.zeros(len(waveforms), frames, self.channels, device=device), frame_lengths
        if waveforms.is_cuda:
            from lombard.features.envelopes_cuda import log_envelopes
        else:
            from lombard.features.envelopes_cpu import log_envelopes
        # The Hilbert transform of a signal starts before the signal does.
        early = math.ceil(_EARLY_START / self.frame_shift)
        real = pad(waveforms.detach().float(), (early * self.hop, 0)).contiguous()
        zero_padding_(real[:, early * self.hop :], lengths)
        with one_thread():
            imaginary = _hilbert_transform(self.sampling_rate)(real)
        envelopes = log_envelopes(
            _filter_bank(self, device), real, imaginary, frame_lengths + early
        )
        return envelopes[:, early:].contiguous(), frame_lengths


@functools.lru_cache(maxsize=16)
def _filter_bank(ratemap: Ratemap, device: torch.device) -> FilterBank:
    centres, rate = ratemap.centre_frequencies, ratemap.sampling_rate
    widths = bandwidths(centres)
    filters = [sections(*channel, rate) for channel in zip(centres, widths, strict=True)]
    memory = _FILTER_MEMORY / widths[0] + _INTEGRATOR_MEMORY * ratemap.smoothing
    return FilterBank(
        coefficients=torch.tensor(filters, dtype=torch.float32).T.contiguous().to(device),
        hop=ratemap.hop,
        uptake=-math.expm1(-1 / (ratemap.smoothing * rate)) if ratemap.smoothing else 1.0,
        floor=ENVELOPE_FLOOR,
        memory=math.ceil(memory / ratemap.frame_shift),
    )


@functools.lru_cache(maxsize=4)
def _hilbert_transform(sampling_rate: int) -> Convolution:
    """A finite response, since the ideal one would make a frame depend on the FFT's size."""
    reach = round(_HILBERT_REACH * sampling_rate)
    time = torch.arange(-reach, reach + 1)
    ideal = torch.where(time % 2 == 1, 2 / (math.pi * time), 0)
    window = torch.kaiser_window(len(time), periodic=False, beta=_HILBERT_KAISER_BETA)
    return Convolution((ideal * window)[None], reach)
