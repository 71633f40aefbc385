"""How dry speech reaches the microphone: a room, a level, then noise."""

import hashlib
import math
from dataclasses import dataclass

import torch
from torch import Tensor

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.levels import REFERENCE_RMS, Level, noise_rms, rms, zero_padding_
from lombard.acoustics.noise import Noise, Partition
from lombard.acoustics.rooms import Rooms
from lombard.errors import InputError
from lombard.threads import one_thread
from lombard.units import Decibels

# Raise it with any change that alters a scene's output, so that nothing cached is reused.
_VERSION = 1
_LOWEST_SNR: Decibels = -100.0


@dataclass(frozen=True)
class Mixture:
    """`waveforms` is `speech` plus `noise`. All are (B, T), and zero past `lengths` (B,)."""

    speech: Tensor
    noise: Tensor
    waveforms: Tensor
    lengths: Tensor


@dataclass(frozen=True)
class Scene:
    """A function of a batch, on the batch's device.

    `snr` is that of plain speech: it fixes the level of the noise, so louder speech has a higher
    SNR. Levels are set after the room, which therefore changes neither them nor the SNR.
    """

    level: Level
    rooms: Rooms | None = None
    noise: Noise | None = None
    snr: Decibels = math.inf
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.snr >= _LOWEST_SNR:
            raise InputError(
                f"The SNR is {self.snr}. Give decibels from {_LOWEST_SNR:.0f} up, or inf for "
                "clean speech."
            )
        if self.noise is None and self.snr != math.inf:
            raise InputError(f"An SNR of {self.snr} dB needs a noise. Give one, or an SNR of inf.")

    @one_thread()
    def __call__(self, batch: SpeechBatch, partition: Partition, epoch: int = 0) -> Mixture:
        for source in (self.rooms, self.noise):
            if source is not None and source.sampling_rate != batch.sampling_rate:
                raise InputError(
                    f"The speech is at {batch.sampling_rate} Hz, and the scene's noise or rooms "
                    f"at {source.sampling_rate} Hz. Read them at the same rate."
                )
        speech = self._speech(batch, epoch)
        if self.noise is None or self.snr == math.inf:
            return Mixture(speech, torch.zeros_like(speech), speech, batch.lengths)
        context = f"noise {self.seed} {epoch} {partition.value}"
        noise = self.noise.draw(
            batch.utterances, context, partition, speech.shape[1], speech.device
        )
        _set_level_(noise, batch, noise_rms(self.snr))
        return Mixture(speech, noise, speech + noise, batch.lengths)

    def fingerprint(self, partition: Partition) -> str:
        """A digest of all that decides the output for a given batch and epoch, and no more."""
        parts: list[object] = [_VERSION, self.level.value]
        if self.rooms is not None:
            parts += [self.rooms.fingerprint, self.seed if len(self.rooms) > 1 else None]
        if self.noise is not None and self.snr != math.inf:
            # Adding 0.0 makes -6 and -6.0, and 0.0 and -0.0, read alike.
            parts += [self.noise.fingerprint, float(self.snr) + 0.0, self.seed, partition.value]
        return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()

    def _speech(self, batch: SpeechBatch, epoch: int) -> Tensor:
        if self.rooms is None:
            speech = batch.waveforms.clone()
            if self.level is Level.recorded:
                return speech
        else:
            choices = self.rooms.draw(batch.utterances, f"room {self.seed} {epoch}")
            speech = self.rooms.reverberate(batch.waveforms, choices)
        return _set_level_(speech, batch, self._target(batch))

    def _target(self, batch: SpeechBatch) -> Tensor | float:
        match self.level:
            case Level.normalised:
                return REFERENCE_RMS
            case Level.lombard:
                return REFERENCE_RMS * batch.lombard_gains
            case Level.recorded:
                return rms(batch.waveforms, batch.lengths, batch.level_spans)


def _set_level_(waveforms: Tensor, batch: SpeechBatch, target: Tensor | float) -> Tensor:
    gains = target / rms(waveforms, batch.lengths, batch.level_spans)
    return zero_padding_(waveforms.mul_(gains[:, None]), batch.lengths)
