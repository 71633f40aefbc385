"""Hilbert envelopes of a gammatone filter bank, computed only at the instants that are needed.

A signal is cut into overlapping blocks on a fixed grid, so a frame never depends on how far its
utterance was padded. Folding a channel's one-sided spectrum onto M bins before the inverse FFT
gives M evenly spaced samples of its analytic signal exactly, with the filter's skirts whole.
"""

import itertools
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from lombard.features.gammatone import bandwidths, frequency_responses
from lombard.units import Seconds

# In units of 1 / b: by then a gammatone's ringing has fallen by 80 dB.
_RINGING = 2.8
# Blocks fade in and out, since the Hilbert transform would carry a sudden edge far inside.
_FADE: Seconds = 0.02
# Envelope samples a second for each hertz of b, and for each time constant of the smoothing.
_SAMPLES_PER_BANDWIDTH = 5.0
_SAMPLES_PER_TIME_CONSTANT = 4.0
_FEWEST_SAMPLES_PER_FRAME = 5
_CPU_BLOCKS_AT_ONCE = 32


@dataclass(frozen=True)
class _Band:
    """Neighbouring channels whose envelopes are sampled at one rate."""

    filters: Tensor  # (M, channels, folds) complex: the response at bin m + fold * M
    weights: Tensor  # (samples a frame,): what each adds to the integrator by the frame's end


class SubbandEnvelopes:
    """What each frame's envelope adds to a leaky integrator, in every channel."""

    def __init__(
        self,
        centres: Tensor,
        sampling_rate: int,
        hop: int,
        smoothing: Seconds,
        device: torch.device,
    ) -> None:
        self._hop, self._sampling_rate, self._smoothing = hop, sampling_rate, smoothing
        shift = hop / sampling_rate
        widths = bandwidths(centres).tolist()
        self._after = math.ceil(_FADE / shift)
        self._before = math.ceil(_RINGING / widths[0] / shift)
        self._frames = 1 << (5 * (self._before + self._after) - 1).bit_length()
        self._kept = self._frames - self._before - self._after

        fade = torch.hann_window(2 * round(_FADE * sampling_rate), periodic=False).chunk(2)
        flat = torch.ones(self._frames * hop - 2 * len(fade[0]))
        self._window = torch.cat([fade[0], flat, fade[1]]).to(device)

        self._bands, first = [], 0
        for samples, members in itertools.groupby(map(self._samples_per_frame, widths)):
            last = first + len(list(members))
            self._bands.append(self._band(centres[first:last], samples, device))
            first = last
        self._bins = max(band.filters.shape[0] * band.filters.shape[2] for band in self._bands)

    def __call__(self, waveforms: Tensor, frames: int) -> Tensor:
        """Zero-padded waveforms (B, T) to (B, frames, channels)."""
        count = math.ceil(frames / self._kept)
        after = (count * self._kept + self._after) * self._hop - waveforms.shape[1]
        padded = pad(waveforms, (self._before * self._hop, after))
        blocks = padded.unfold(1, len(self._window), self._kept * self._hop) * self._window
        blocks = blocks.flatten(0, 1)
        # A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
        chunks = blocks.split(_CPU_BLOCKS_AT_ONCE) if blocks.is_cpu else [blocks]
        sums = torch.cat([self._filter(chunk).permute(2, 0, 1) for chunk in chunks])
        return sums.reshape(len(waveforms), count * self._kept, -1)[:, :frames]

    def _filter(self, blocks: Tensor) -> Tensor:
        """Blocks (N, samples) to (kept frames, channels, N)."""
        spectra = torch.fft.rfft(blocks).T
        spectra = pad(spectra, (0, 0, 0, self._bins - len(spectra))).contiguous()
        sums = []
        for band in self._bands:
            size, channels, folds = band.filters.shape
            stacked = spectra[: folds * size].view(folds, size, -1).transpose(0, 1)
            analytic = torch.fft.ifft(band.filters @ stacked, dim=0, norm="forward")
            by_frame = analytic.unflatten(0, (self._frames, -1))
            envelopes = by_frame[self._before : self._before + self._kept].abs()
            sums.append(torch.einsum("fscn,s->fcn", envelopes, band.weights))
        return torch.cat(sums, dim=1)

    def _samples_per_frame(self, bandwidth: float) -> int:
        if self._smoothing == 0:
            return 1
        rate = max(_SAMPLES_PER_BANDWIDTH * bandwidth, _SAMPLES_PER_TIME_CONSTANT / self._smoothing)
        octaves = math.log2(rate * self._hop / self._sampling_rate / _FEWEST_SAMPLES_PER_FRAME)
        return min(self._hop, _FEWEST_SAMPLES_PER_FRAME << max(0, math.ceil(octaves)))

    def _band(self, centres: Tensor, samples: int, device: torch.device) -> _Band:
        step, size = self._hop / samples, self._frames * samples
        if self._smoothing == 0:
            advance, weights = step - 1, torch.ones(1)
        else:
            # Each sample is taken in the middle of the `step` full-rate samples it stands for.
            decay = math.exp(-step / (self._smoothing * self._sampling_rate))
            advance, weights = (step - 1) / 2, (1 - decay) * decay ** torch.arange(samples).flip(0)
        length = len(self._window)
        cycles = torch.arange(length // 2, dtype=torch.float64) / length
        responses = frequency_responses(centres, cycles * self._sampling_rate, self._sampling_rate)
        responses *= 2 / length * torch.exp(2j * math.pi * cycles * advance)
        responses[:, 0] /= 2
        folded = pad(responses, (0, -len(cycles) % size)).view(len(centres), -1, size)
        filters = folded.permute(2, 0, 1).contiguous().to(device, torch.complex64)
        return _Band(filters, weights.to(device))
