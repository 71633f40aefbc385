"""Dry utterances on their way into a scene."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from lombard.acoustics.levels import rms
from lombard.errors import InputError, name_some


@dataclass(frozen=True)
class SpeechBatch:
    """Zero-padded utterances, with what the level rule needs to know of each.

    A batch is checked when it is made on the CPU, so that a scene never has to wait for a GPU.
    """

    waveforms: Tensor  # (B, T) float32
    lengths: Tensor  # (B,) int64
    utterances: tuple[str, ...]
    level_spans: Tensor  # (B, 2) int64: the samples [start, end) over which level is measured
    lombard_gains: Tensor  # (B,) float32: the session's ratio of Lombard to plain RMS, or 1
    sampling_rate: int

    def __post_init__(self) -> None:
        if not self.waveforms.is_cpu:
            return
        levels = rms(self.waveforms, self.lengths, self.level_spans)
        self._require(
            (self.level_spans[:, 0] >= 0) & (levels > 0) & levels.isfinite(),
            "there is no sound in the span where its level is measured. Check its audio and "
            "times, or leave it out",
        )
        self._require(
            (self.lombard_gains > 0) & self.lombard_gains.isfinite(),
            "its Lombard gain is not a positive number. Measure the corpus again",
        )

    def __len__(self) -> int:
        return len(self.utterances)

    def to(self, device: torch.device | str) -> "SpeechBatch":
        # Only a copy to a GPU may run ahead: one from it would be read before it had arrived.
        non_blocking = self.waveforms.is_cpu
        return replace(
            self,
            waveforms=self.waveforms.to(device, non_blocking=non_blocking),
            lengths=self.lengths.to(device, non_blocking=non_blocking),
            level_spans=self.level_spans.to(device, non_blocking=non_blocking),
            lombard_gains=self.lombard_gains.to(device, non_blocking=non_blocking),
        )

    def _require(self, valid: Tensor, fault: str) -> None:
        names = [name for name, ok in zip(self.utterances, valid.tolist(), strict=True) if not ok]
        if names:
            raise InputError(f"Cannot use {name_some(names)}: {fault}.")
