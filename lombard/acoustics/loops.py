"""Endless sounds from which a batch of stretches is cut in one gather."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


class Loops:
    """Waveforms that each repeat for ever. A position counts samples through them all in turn."""

    def __init__(self, waveforms: Sequence[Tensor]) -> None:
        self._waveforms = waveforms
        self.sizes = np.array([len(waveform) for waveform in waveforms])
        self._ends = self.sizes.cumsum()
        self.starts = self._ends - self.sizes
        self._unrolled: dict[torch.device, tuple[int, Tensor]] = {}

    def __len__(self) -> int:
        return int(self._ends[-1])

    def owners(self, positions: np.ndarray) -> np.ndarray:
        """The waveform in which each position lies."""
        return np.searchsorted(self._ends, positions, side="right")

    def cut(self, positions: np.ndarray, width: int, device: torch.device) -> Tensor:
        """A new tensor (B, width) of the samples that start at `positions` (B,)."""
        reach, samples = self._unroll(width, device)
        starts = positions + reach * self.owners(positions)
        index = torch.from_numpy(starts).to(device, non_blocking=True)
        return samples.unfold(0, width, 1)[index]

    def _unroll(self, width: int, device: torch.device) -> tuple[int, Tensor]:
        """Every loop followed by `reach` >= `width` samples of its own repetition."""
        unrolled = self._unrolled.get(device)
        if unrolled is None or unrolled[0] < width:
            reach = 1 << width.bit_length()
            pieces = []
            for loop in self._waveforms:
                pieces += [loop, loop[:reach].repeat(math.ceil(reach / len(loop)))[:reach]]
            unrolled = self._unrolled[device] = reach, torch.cat(pieces).to(device)
        return unrolled


def close_loop(waveform: Tensor, overlap: int) -> Tensor:
    """Fade the last `overlap` samples into the first at equal power, so that no repeat clicks."""
    angle = torch.linspace(0, math.pi / 2, overlap)
    seam = waveform[:overlap] * angle.sin() + waveform[-overlap:] * angle.cos()
    return torch.cat([seam, waveform[overlap:-overlap]])
