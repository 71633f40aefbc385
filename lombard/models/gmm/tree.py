"""The decision trees that tie the states of phones in context."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from lombard.models.graphs.states import PHONE, STATE
from lombard.models.topology import SILENCE, SPEECH_STATES, states_of
from lombard.search.graphs import offsets_of

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """One tree for each state of each phone, on the CPU. The roots are the first nodes, in order.

    A node asks whether the phone on its side is in its set, and leads to `yes` or to `yes + 1`.
    Leaves are the tied states, numbered in the order of the nodes.
    """

    sides: Tensor  # (nodes,) int64: the column of a context that is asked about, or LEAF
    sets: Tensor  # (nodes, phones) bool
    yes: Tensor  # (nodes,) int64
    roots: Tensor  # (nodes,) int64: the root from which each node descends
    speech_states: int = SPEECH_STATES

    @classmethod
    def monophones(cls, phones: int, speech_states: int = SPEECH_STATES) -> "Tree":
        roots = torch.arange(int(states_of(torch.arange(phones), speech_states).sum()))
        sets = torch.zeros(len(roots), phones, dtype=torch.bool)
        return cls(
            torch.full_like(roots, LEAF), sets, torch.zeros_like(roots), roots, speech_states
        )

    @cached_property
    def first_roots(self) -> Tensor:
        """The root of each phone's first state, then the number of roots."""
        return offsets_of(states_of(torch.arange(self.sets.shape[1]), self.speech_states))

    @cached_property
    def leaf_phones(self) -> Tensor:
        return torch.repeat_interleave(self.first_roots.diff())[self.roots[self.sides == LEAF]]

    @cached_property
    def leaf_states(self) -> Tensor:
        return self.roots[self.sides == LEAF] - self.first_roots[self.leaf_phones]

    def __len__(self) -> int:
        """The number of leaves."""
        return len(self.leaf_phones)

    def roots_of(self, contexts: Tensor) -> Tensor:
        return self.first_roots[contexts[:, PHONE]] + contexts[:, STATE]

    def leaves_of(self, contexts: Tensor) -> Tensor:
        """The tied state of each context (K, 4), whether or not training saw it."""
        device, contexts = contexts.device, contexts.cpu()
        nodes = self.roots_of(contexts)
        while (asking := self.sides[nodes] != LEAF).any():
            asked = nodes[asking]
            neighbours = contexts[asking].gather(1, self.sides[asked, None])[:, 0]
            nodes[asking] = self.yes[asked] + ~self.sets[asked, neighbours]
        return ((self.sides == LEAF).cumsum(0) - 1)[nodes].to(device)

    def speech_only(self, leaves: Tensor) -> Tensor:
        """`leaves`, with -1 in place of those of silence. -1 stays -1."""
        return torch.where((self.leaf_phones != SILENCE).to(leaves.device)[leaves], leaves, -1)
