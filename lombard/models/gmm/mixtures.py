"""A mixture of diagonal Gaussians for each tied state."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from lombard.search.graphs import offsets_of, ranges


@dataclass(frozen=True, eq=False)
class Mixtures:
    """G Gaussians in D dimensions, float32, listed state after state."""

    weights: Tensor  # (G,), summing to 1 within a state
    means: Tensor  # (G, D)
    variances: Tensor  # (G, D)
    sizes: Tensor  # (states,) int64, on the CPU: each state has at least one Gaussian

    @classmethod
    def single(cls, states: int, mean: Tensor, variance: Tensor) -> "Mixtures":
        """The same one Gaussian in every state."""
        means, variances = (row.float().repeat(states, 1) for row in (mean, variance))
        return cls(means.new_ones(states), means, variances, torch.ones(states, dtype=torch.int64))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def device(self) -> torch.device:
        return self.means.device

    @cached_property
    def offsets(self) -> Tensor:
        """State s owns Gaussians `offsets[s]:offsets[s + 1]`."""
        return offsets_of(self.sizes).to(self.device, non_blocking=True)

    @cached_property
    def states(self) -> Tensor:
        """The state of each Gaussian."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self))

    @cached_property
    def scales(self) -> Tensor:
        """A Gaussian's weighted log density is `peaks - sum(((x - means) * scales)²)`."""
        return (2 * self.variances).rsqrt_()

    @cached_property
    def peaks(self) -> Tensor:
        normaliser = self.means.shape[1] * math.log(math.pi) / 2
        return self.weights.log() + self.scales.log().sum(1) - normaliser

    def to(self, device: torch.device) -> "Mixtures":
        tensors = (self.weights, self.means, self.variances)
        weights, means, variances = (tensor.to(device) for tensor in tensors)
        return Mixtures(weights, means, variances, self.sizes)


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows of frames, grouped by the state that each is aligned to."""

    rows: Tensor  # (n,) int64, state after state
    counts: Tensor  # (states,) int64, on the CPU
    _pieces: dict[int, Tensor] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, states: Tensor, num_states: int) -> "Groups":
        """From the state of every frame. A frame of state -1 is left out."""
        counts = torch.bincount(states + 1, minlength=num_states + 1).cpu()
        return cls(states.argsort(stable=True)[int(counts[0]) :], counts[1:])

    def pieces(self, most: int) -> Tensor:
        """Runs of at most `most` rows of one state, as (state, begin, end), beside `rows`."""
        if most not in self._pieces:
            numbers, offsets = (self.counts + most - 1) // most, offsets_of(self.counts)
            states = torch.repeat_interleave(numbers)
            begins = offsets[states] + most * ranges(torch.zeros_like(numbers), numbers)
            ends = torch.minimum(begins + most, offsets[states + 1])
            self._pieces[most] = torch.stack([states, begins, ends], dim=1).to(self.rows.device)
        return self._pieces[most]
