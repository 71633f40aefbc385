"""How dry speech reaches the microphone: a raised voice, a room, a level, then noise."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.draws import draw
from lombard.acoustics.effort.voices import RaisedVoices
from lombard.acoustics.levels import REFERENCE_RMS, Level, noise_rms, rms, zero_padding_
from lombard.acoustics.noise import Noise, Partition
from lombard.acoustics.rooms import Rooms
from lombard.acoustics.snr import SnrStatistics, segmental_snr
from lombard.errors import InputError, name_some
from lombard.threads import one_thread
from lombard.units import Decibels

_LOWEST_SNR: Decibels = -100.0


@dataclass(frozen=True)
class Mixture:
    """`waveforms` is `speech` plus `noise`. All are (B, T), and zero past `lengths` (B,)."""

    speech: Tensor
    noise: Tensor
    waveforms: Tensor
    lengths: Tensor
    spans: Tensor  # (B, 2): the samples over which the level was set.


@dataclass(frozen=True)
class MatchedSnr:
    """Noise scaled so that `utterances`, taken together, have these statistics."""

    statistics: SnrStatistics
    utterances: tuple[str, ...]
    _shares: dict[str, dict[str, Decibels]] = field(default_factory=dict, compare=False, repr=False)

    def targets(self, context: str) -> dict[str, Decibels]:
        if context not in self._shares:
            self._shares.clear()
            self._shares[context] = self.statistics.share_out(self.utterances, context)
        return self._shares[context]


@dataclass(frozen=True)
class Scene:
    """A function of a batch, on the batch's device.

    `level` is a rule, or the RMS of each utterance by id. A number for `snr` is that of speech at
    `REFERENCE_RMS`: it fixes the level of the noise, so louder speech has a higher SNR. Levels are
    set after the room, which therefore changes neither them nor the SNR. Utterances that have the
    same `room_keys`, such as their speaker, get the same response. Of several numbers for `snr`,
    each utterance draws one. `voices` change lengths, and add their gain to any `level` rule.
    """

    level: Level | Mapping[str, float]
    rooms: Rooms | None = None
    noise: Noise | None = None
    snr: Decibels | tuple[Decibels, ...] | MatchedSnr = math.inf
    seed: int = 0
    room_keys: Mapping[str, str] | None = None
    voices: RaisedVoices | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.snr, MatchedSnr) and not np.min(self.snr) >= _LOWEST_SNR:
            raise InputError(
                f"The SNR is {self.snr}. Give decibels from {_LOWEST_SNR:.0f} up, or inf for "
                "clean speech."
            )
        if self.noise is None and self.snr != math.inf:
            raise InputError("An SNR needs a noise. Give one, or an SNR of inf.")

    @one_thread()
    def __call__(self, batch: SpeechBatch, partition: Partition, epoch: int = 0) -> Mixture:
        for source in (self.rooms, self.noise):
            if source is not None and source.sampling_rate != batch.sampling_rate:
                raise InputError(
                    f"The speech is at {batch.sampling_rate} Hz, and the scene's noise or rooms "
                    f"at {source.sampling_rate} Hz. Read them at the same rate."
                )
        if self.voices is not None:
            batch = self.voices(batch)
        speech = self._speech(batch, epoch)
        if self.noise is None or self.snr == math.inf:
            return Mixture(
                speech, torch.zeros_like(speech), speech, batch.lengths, batch.level_spans
            )
        context = self._noise_context(partition, epoch)
        noise = self.noise.draw(
            batch.utterances, context, partition, speech.shape[1], speech.device
        )
        if isinstance(self.snr, MatchedSnr):
            excess = segmental_snr(speech, noise, batch.lengths, batch.sampling_rate)
            excess -= _column(self.snr.targets(context), batch)
            zero_padding_(noise.mul_(10 ** (excess[:, None] / 20)), batch.lengths)
        elif isinstance(self.snr, tuple):
            choices = draw(batch.utterances, f"snr {context}", len(self.snr))
            levels = torch.tensor([noise_rms(self.snr[choice]) for choice in choices])
            _set_level_(noise, batch, levels.to(noise.device, non_blocking=True))
        else:
            _set_level_(noise, batch, noise_rms(self.snr))
        return Mixture(speech, noise, speech + noise, batch.lengths, batch.level_spans)

    def draws(
        self, utterances: tuple[str, ...], partition: Partition, epoch: int = 0
    ) -> list[dict[str, str | float]]:
        """What each utterance is given: its room, its noise, where that starts, and its SNR."""
        records: list[dict[str, str | float]] = [{} for _ in utterances]
        context = self._noise_context(partition, epoch)
        if self.voices is not None:
            for record, name in zip(records, utterances, strict=True):
                record |= {f"lombard_{k}": v for k, v in asdict(self.voices.changes[name]).items()}
        if self.rooms is not None:
            for record, choice in zip(
                records, self._rooms(self.rooms, utterances, epoch), strict=True
            ):
                record["room"] = self.rooms.names[choice]
        if self.noise is not None and self.snr != math.inf:
            origins = self.noise.origins(utterances, context, partition)
            for record, name, origin in zip(records, utterances, origins, strict=True):
                record |= origin
                if isinstance(self.snr, MatchedSnr):
                    record["snr_dba"] = self.snr.targets(context)[name]
        return records

    def fingerprint(self, partition: Partition) -> str:
        """A digest of all that decides the output for a given batch and epoch, and no more."""
        parts: list[object] = [self.level, *filter(None, [self.voices])]
        if self.rooms is not None:
            parts += [self.rooms.fingerprint, *(self.seed, self.room_keys) * (len(self.rooms) > 1)]
        if self.noise is not None and self.snr != math.inf:
            # Adding 0.0 makes -6 and -6.0, and 0.0 and -0.0, read alike.
            snr = self.snr if isinstance(self.snr, MatchedSnr | tuple) else float(self.snr) + 0.0
            parts += [self.noise.fingerprint, snr, self.seed, partition.value]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def _noise_context(self, partition: Partition, epoch: int) -> str:
        return f"noise {self.seed} {epoch} {partition.value}"

    def _rooms(self, rooms: Rooms, utterances: tuple[str, ...], epoch: int) -> np.ndarray:
        keys = (
            utterances if self.room_keys is None else tuple(self.room_keys[u] for u in utterances)
        )
        return rooms.draw(keys, f"room {self.seed} {epoch}")

    def _speech(self, batch: SpeechBatch, epoch: int) -> Tensor:
        if self.rooms is None:
            speech = batch.waveforms.clone()
            if self.level is Level.recorded and self.voices is None:
                return speech
        else:
            choices = self._rooms(self.rooms, batch.utterances, epoch)
            speech = self.rooms.reverberate(batch.waveforms, choices)
        target = self._target(batch)
        if self.voices is not None and isinstance(self.level, Level):
            target = target * self.voices.gains(batch)
        return _set_level_(speech, batch, target)

    def _target(self, batch: SpeechBatch) -> Tensor | float:
        match self.level:
            case Level.normalised:
                return REFERENCE_RMS
            case Level.lombard:
                return REFERENCE_RMS * batch.lombard_gains
            case Level.recorded:
                return rms(batch.waveforms, batch.lengths, batch.level_spans)
            case levels:
                return _column(levels, batch)


def _column(values: Mapping[str, float], batch: SpeechBatch) -> Tensor:
    if unknown := [name for name in batch.utterances if name not in values]:
        raise InputError(f"The scene was not planned for {name_some(unknown)}. List them in it.")
    column = torch.tensor([values[name] for name in batch.utterances])
    return column.to(batch.waveforms.device, non_blocking=True)


def _set_level_(waveforms: Tensor, batch: SpeechBatch, target: Tensor | float) -> Tensor:
    gains = target / rms(waveforms, batch.lengths, batch.level_spans)
    return zero_padding_(waveforms.mul_(gains[:, None]), batch.lengths)
