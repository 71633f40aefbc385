"""The frames of many utterances, end to end in one tensor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


@dataclass(frozen=True, eq=False)
class Frames:
    values: Tensor  # (N, D) float32, contiguous, on any device
    lengths: Tensor  # (U,) int64, on the CPU, so that planning never waits for a GPU

    @classmethod
    def of(cls, utterances: Sequence[Tensor]) -> "Frames":
        """Join tensors of shape (frames, D)."""
        lengths = torch.tensor([len(frames) for frames in utterances], dtype=torch.int64)
        return cls(torch.cat(list(utterances)).float(), lengths)

    @classmethod
    def from_padded(cls, padded: Tensor, lengths: Tensor) -> "Frames":
        inside = torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]
        return cls(padded[inside], lengths.cpu())

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def dimension(self) -> int:
        return self.values.shape[1]

    @property
    def device(self) -> torch.device:
        return self.values.device

    @cached_property
    def starts(self) -> Tensor:
        """The first row of each utterance, on the CPU."""
        return self.lengths.cumsum(0) - self.lengths

    def per_frame(self, per_utterance: Tensor) -> Tensor:
        """Repeat each utterance's entry, or row, for every one of its frames."""
        return per_utterance.to(self.device).repeat_interleave(
            self.lengths.to(self.device), dim=0, output_size=len(self.values)
        )

    def split(self) -> tuple[Tensor, ...]:
        return self.values.split(self.lengths.tolist())

    def padded(self) -> Tensor:
        """(U, longest, D), with zeros past each utterance's end."""
        return pad_sequence(list(self.split()), batch_first=True)

    def to(self, device: torch.device | str) -> "Frames":
        return self.with_values(self.values.to(device))

    def with_values(self, values: Tensor) -> "Frames":
        return Frames(values, self.lengths)

    def less_mean(self) -> "Frames":
        """Take each utterance's own mean out of it."""
        lengths = self.lengths.to(self.device)
        means = torch.segment_reduce(self.values.double(), "mean", lengths=lengths)
        return self.with_values(self.values - self.per_frame(means.float()))
