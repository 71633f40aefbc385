"""Sources of noise. Each keeps what it gives to training apart from what it gives to tests."""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from lombard.acoustics.audio import read_audio
from lombard.acoustics.draws import digest, draw
from lombard.acoustics.loops import Loops, close_loop
from lombard.acoustics.sound_files import Sources, audio_files
from lombard.acoustics.weighting import a_weighted_power, a_weighting
from lombard.errors import InputError
from lombard.units import Decibels, Seconds

_SPECTRUM_WINDOW: Seconds = 0.064
_TRACK_SAMPLES = 2**22

_SHORTEST_RECORDING: Seconds = 0.2
_SEAM: Seconds = 0.01
_SILENCE_STEP: Seconds = 0.01
_LONGEST_SILENCE: Seconds = 0.1
_SILENCE_DEPTH: Decibels = 60.0


class Partition(Enum):
    TRAIN = "train"
    TEST = "test"


class Noise(Protocol):
    sampling_rate: int
    fingerprint: str

    @property
    def a_weighting(self) -> Decibels:
        """Its A-weighted level less its unweighted level."""
        ...

    def draw(
        self,
        utterances: tuple[str, ...],
        context: str,
        partition: Partition,
        width: int,
        device: torch.device,
    ) -> Tensor:
        """A new tensor (B, width) at any level. A wider draw starts with the narrower one."""
        ...

    def origins(
        self, utterances: tuple[str, ...], context: str, partition: Partition
    ) -> list[dict[str, str | float]]:
        """Where each utterance's draw comes from."""
        ...


class SpeechShapedNoise:
    """Stationary Gaussian noise with a given power spectrum, sampled from 0 Hz to Nyquist.

    A draw is the sum of a stretch from each of two independent tracks of its partition. That
    costs two copies, and unlike stretches of one track, no two utterances get the same noise.
    """

    def __init__(self, spectrum: Tensor, sampling_rate: int) -> None:
        self.spectrum = spectrum
        self.sampling_rate = sampling_rate
        self.fingerprint = f"speech-shaped {digest(spectrum.numpy())}"
        self._tracks: dict[Partition, tuple[Loops, Loops]] = {}

    @classmethod
    def fit(cls, waveforms: Iterable[Tensor], sampling_rate: int) -> "SpeechShapedNoise":
        """Match the long-term spectrum of waveforms (T,) played in turn, each at the same RMS."""
        hop = round(_SPECTRUM_WINDOW * sampling_rate / 4)
        window = torch.hann_window(4 * hop, dtype=torch.float64)
        total = torch.zeros(2 * hop + 1, dtype=torch.float64)
        for waveform in waveforms:
            # A recording's offset is no sound, and the window would smear it into a rumble.
            samples = waveform.cpu().double()
            padded = torch.nn.functional.pad(samples - samples.mean(), (4 * hop, 4 * hop))
            spectra = torch.fft.rfft(padded.unfold(0, 4 * hop, hop) * window)
            power = torch.view_as_real(spectra).square().sum(0).sum(1)
            if power.sum() > 0:
                total += power * (len(samples) / power.sum())
        if not total.sum() > 0:
            raise InputError(
                "There is no speech to shape the noise by. Give at least one training utterance "
                "that is not silent."
            )
        # In float32 the fingerprint does not turn on the order in which float64 sums were made.
        return cls((total / total.sum()).float(), sampling_rate)

    def draw(
        self,
        utterances: tuple[str, ...],
        context: str,
        partition: Partition,
        width: int,
        device: torch.device,
    ) -> Tensor:
        if partition not in self._tracks:
            self._tracks[partition] = self._track(partition, 0), self._track(partition, 1)
        first, second = (
            track.cut(draw(utterances, f"{context} {number}", len(track)), width, device)
            for number, track in enumerate(self._tracks[partition])
        )
        return first.add_(second)

    def origins(
        self, utterances: tuple[str, ...], context: str, partition: Partition
    ) -> list[dict[str, str | float]]:
        return [{"noise": "speech-shaped"} for _ in utterances]

    @property
    def a_weighting(self) -> Decibels:
        gains = a_weighting(torch.linspace(0, self.sampling_rate / 2, len(self.spectrum)))
        return 10 * math.log10(gains @ self.spectrum.double() / self.spectrum.sum())

    def _track(self, partition: Partition, number: int) -> Loops:
        """One period of an inverse Fourier transform, which loops without a seam."""
        bins = _TRACK_SAMPLES // 2 + 1
        generator = np.random.default_rng([number, *partition.value.encode()])
        white = torch.from_numpy(generator.standard_normal((bins, 2), dtype=np.float32))
        power = torch.nn.functional.interpolate(
            self.spectrum[None, None], bins, mode="linear", align_corners=True
        )
        shaped = torch.view_as_complex(white.mul_(power.sqrt_().view(bins, 1)))
        return Loops([torch.fft.irfft(shaped, norm="ortho")])


class RecordedNoise:
    """Named recordings. Training hears the first half of each, and tests the second.

    Every starting sample of a partition is equally likely, and a half that runs out repeats.
    `heard_by` can name the one recording, such as its session's, that each utterance hears.
    """

    def __init__(
        self,
        recordings: Mapping[str, Tensor],
        sampling_rate: int,
        heard_by: Mapping[str, str] | None = None,
    ) -> None:
        self.names = tuple(recordings)
        self.sampling_rate = sampling_rate
        parts = [_sounding_part(*recording, sampling_rate) for recording in recordings.items()]
        self._skipped, self._sounds = zip(*parts, strict=True)
        numbers = {name: number for number, name in enumerate(self.names)}
        self._heard_by = {key: numbers[name] for key, name in (heard_by or {}).items()}
        self.fingerprint = f"recorded {digest(*(s.numpy() for s in self._sounds))} {self._heard_by}"
        overlap = round(_SEAM * sampling_rate)
        self._loops = {
            partition: Loops([close_loop(sound.chunk(2)[half], overlap) for sound in self._sounds])
            for half, partition in enumerate(Partition)
        }

    @classmethod
    def read(cls, sources: Sources, sampling_rate: int) -> "RecordedNoise":
        recordings = {str(file): read_audio(file, sampling_rate) for file in audio_files(sources)}
        return cls(recordings, sampling_rate)

    @cached_property
    def a_weighting(self) -> Decibels:
        ratios = [a_weighted_power(s, self.sampling_rate) / float(s.var()) for s in self._sounds]
        return 10 * math.log10(np.average(ratios, weights=[len(s) for s in self._sounds]))

    def draw(
        self,
        utterances: tuple[str, ...],
        context: str,
        partition: Partition,
        width: int,
        device: torch.device,
    ) -> Tensor:
        positions = self._positions(utterances, context, partition)
        return self._loops[partition].cut(positions, width, device)

    def origins(
        self, utterances: tuple[str, ...], context: str, partition: Partition
    ) -> list[dict[str, str | float]]:
        loops, positions = self._loops[partition], self._positions(utterances, context, partition)
        origins: list[dict[str, str | float]] = []
        for owner, position in zip(loops.owners(positions), positions, strict=True):
            half = len(self._sounds[owner].chunk(2)[0]) * (partition is Partition.TEST)
            first = int(self._skipped[owner] + half + position - loops.starts[owner])
            origins.append({"noise": self.names[owner], "noise_start": first / self.sampling_rate})
        return origins

    def _positions(
        self, utterances: tuple[str, ...], context: str, partition: Partition
    ) -> np.ndarray:
        loops = self._loops[partition]
        if not self._heard_by:
            return draw(utterances, context, len(loops))
        owners = [self._heard_by[name] for name in utterances]
        return loops.starts[owners] + draw(utterances, context, loops.sizes[owners])


def _sounding_part(name: str, recording: Tensor, sampling_rate: int) -> tuple[int, Tensor]:
    """Its first sample, and the sound without silent ends or an offset, which is no noise."""
    step = round(_SILENCE_STEP * sampling_rate)
    steps = recording[: len(recording) // step * step].reshape(-1, step).double()
    power = (steps - steps.mean(dim=1, keepdim=True)).square().mean(dim=1)
    (sounding,) = np.nonzero((power > power.mean() * 10 ** (-_SILENCE_DEPTH / 10)).numpy())
    if len(sounding) == 0 or (sounding[-1] - sounding[0] + 1) * _SILENCE_STEP < _SHORTEST_RECORDING:
        raise InputError(
            f"The noise {name} is silent, or sounds for less than {_SHORTEST_RECORDING} s. "
            "Use another recording."
        )
    (gaps,) = np.nonzero(np.diff(sounding) > math.ceil(_LONGEST_SILENCE / _SILENCE_STEP))
    if len(gaps):
        start, end = (sounding[gaps[0]] + 1) * _SILENCE_STEP, sounding[gaps[0] + 1] * _SILENCE_STEP
        raise InputError(
            f"The noise {name} is silent from {start:.2f} to {end:.2f} s, where speech would be "
            "left clean. Cut out its silences, or use another recording."
        )
    sound = steps[sounding[0] : sounding[-1] + 1].flatten()
    return int(sounding[0]) * step, (sound - sound.mean()).float()
