"""Vector quantisation of frames, in several streams of columns (Linde et al., 1980)."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames

_ROWS_AT_ONCE = {"cpu": 2**11, "cuda": 2**16}
_SEPARATION = 0.1  # Standard deviations by which the halves of a codeword move apart.


class CodewordSums(NamedTuple):
    """Over the scaled frames that are nearest to each codeword, in float64."""

    counts: Tensor  # (streams, K)
    sums: Tensor  # (K, D)
    squares: Tensor  # (K, D)


@dataclass(frozen=True, eq=False)
class Codebooks:
    """Codeword k of stream s is the columns of `codewords[k]` for which `streams` is s."""

    scales: Tensor  # (D,): frames are multiplied by it first, so that each column has a say
    codewords: Tensor  # (K, D)
    streams: Tensor  # (D,) int64, rising

    @property
    def num_streams(self) -> int:
        return int(self.streams[-1]) + 1

    def to(self, device: torch.device) -> "Codebooks":
        return Codebooks(self.scales.to(device), self.codewords.to(device), self.streams)

    def __call__(self, frames: Frames) -> Frames:
        """Frames whose columns are the numbers of the nearest codeword in each stream."""
        parts = frames.values.split(_ROWS_AT_ONCE[frames.device.type])
        nearest = [self.distances(part * self.scales).argmin(2).T for part in parts]
        return frames.with_values(torch.cat(nearest).float())

    def distances(self, scaled: Tensor) -> Tensor:
        """Squared distances (streams, N, K), each less a constant for its frame and stream."""
        masks = (self.streams == torch.arange(self.num_streams)[:, None]).to(scaled.device)
        own = self.codewords.double() * masks[:, None]
        frames = scaled.double().expand(len(own), -1, -1)
        return torch.baddbmm(own.square().sum(2)[:, None], frames, own.mT, alpha=-2)

    def zeros(self) -> CodewordSums:
        shapes = ((self.num_streams, len(self.codewords)), *[self.codewords.shape] * 2)
        return CodewordSums(*(self.scales.new_zeros(s, dtype=torch.float64) for s in shapes))

    def add(self, sums: CodewordSums, frames: Frames) -> None:
        codes, scaled = self(frames).values.long(), (frames.values * self.scales).double()
        sums.counts.scatter_add_(1, codes.T, torch.ones_like(codes.T, dtype=torch.float64))
        sums.sums.scatter_add_(0, codes[:, self.streams], scaled)
        sums.squares.scatter_add_(0, codes[:, self.streams], scaled.square())

    def updated(self, sums: CodewordSums, size: int) -> "Codebooks":
        """Move each codeword to the mean of its frames, then split the fullest to make `size`."""
        counts = sums.counts[self.streams].T
        means = torch.where(counts > 0, sums.sums / counts, self.codewords).float()
        spreads = (sums.squares / counts.clamp(min=1) - means.square()).clamp(min=0).sqrt().float()
        fullest = counts.argsort(dim=0, descending=True, stable=True)[: size - len(means)]
        generator = torch.Generator().manual_seed(size)
        steps = _SEPARATION * torch.randn(fullest.shape, generator=generator).to(means.device)
        steps *= spreads.gather(0, fullest)
        halves = means.scatter_add(0, fullest, steps), means.gather(0, fullest) - steps
        return Codebooks(self.scales, torch.cat(halves), self.streams)
