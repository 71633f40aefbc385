"""The ratemap of Brown and Cooke (1994): log envelopes of a gammatone filter bank."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor

from lombard.errors import InputError
from lombard.features.gammatone import centre_frequencies
from lombard.features.subbands import SubbandEnvelopes
from lombard.units import Hertz, Seconds

# 114 dB below speech at the reference level, and below the rounding noise of 16-bit audio.
ENVELOPE_FLOOR = 1e-7

_MOST_CHANNELS = 512
_HIGHEST_SAMPLING_RATE = 192_000
_FRAME_SHIFTS: tuple[Seconds, Seconds] = (0.001, 0.1)
_LONGEST_SMOOTHING: Seconds = 1.0
_NEGLIGIBLE_DECAY = 1e-8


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
        if not 0 < self.low_frequency < self.high_frequency < self.sampling_rate / 2:
            raise InputError(
                f"The ratemap's channels run from {self.low_frequency} to {self.high_frequency} "
                "Hz. Set low_frequency above 0, and high_frequency between that and half the "
                f"sampling rate, {self.sampling_rate / 2:g} Hz."
            )
        if not math.isclose(self.hop, self.frame_shift * self.sampling_rate, rel_tol=1e-6):
            raise InputError(
                f"The ratemap's frame_shift of {self.frame_shift} s is not a whole number of "
                f"samples at {self.sampling_rate} Hz, so frames would drift. Change either."
            )

    @property
    def dimension(self) -> int:
        return self.channels

    @property
    def hop(self) -> int:
        """Samples in a frame."""
        return round(self.frame_shift * self.sampling_rate)

    @property
    def centre_frequencies(self) -> Tensor:
        return centre_frequencies(self.low_frequency, self.high_frequency, self.channels)

    def __call__(self, waveforms: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Waveforms (B, T) to frames (B, T // hop, channels) and their counts `lengths // hop`.

        The padding of the waveforms may hold anything; that of the frames is zero.
        """
        width, device = waveforms.shape[1], waveforms.device
        frames, frame_lengths = width // self.hop, lengths // self.hop
        if frames == 0 or len(waveforms) == 0:
            return torch.zeros(len(waveforms), frames, self.channels, device=device), frame_lengths
        time = torch.arange(width, device=device)
        waveforms = torch.where(time < lengths[:, None], waveforms.float(), 0)
        envelopes = self._integrate(_subbands(self, device)(waveforms, frames))
        padding = time[:frames, None] >= frame_lengths[:, None, None]
        return envelopes.clamp(min=ENVELOPE_FLOOR).log_().masked_fill_(padding, 0), frame_lengths

    def _integrate(self, sums: Tensor) -> Tensor:
        """y[i] = decay y[i - 1] + sums[i], in steps that each double the frames remembered."""
        decay = math.exp(-self.frame_shift / self.smoothing) if self.smoothing else 0.0
        lag = 1
        while lag < sums.shape[1] and decay**lag > _NEGLIGIBLE_DECAY:
            sums[:, lag:] += decay**lag * sums[:, :-lag]
            lag *= 2
        return sums


@functools.lru_cache(maxsize=16)
def _subbands(ratemap: Ratemap, device: torch.device) -> SubbandEnvelopes:
    return SubbandEnvelopes(
        ratemap.centre_frequencies, ratemap.sampling_rate, ratemap.hop, ratemap.smoothing, device
    )
