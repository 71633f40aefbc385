"""A batch of weighted acceptors, stored as flat tensors in k2's conventions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

FINAL_LABEL = -1
_ARC_FIELDS = ("source", "destination", "label", "aux_label", "score")
_FIELDS = (*_ARC_FIELDS, "arc_offsets", "num_states")
_DTYPES = dict.fromkeys(_FIELDS, torch.int32) | {"score": torch.float32, "arc_offsets": torch.int64}


class Arc(NamedTuple):
    """One arc, with its fields in the order of k2's text format."""

    source: int
    destination: int
    label: int
    aux_label: int = 0
    score: float = 0.0


@dataclass(frozen=True, eq=False)
class Graphs:
    """G graphs with A arcs in all. Graph g owns arcs `arc_offsets[g]:arc_offsets[g + 1]`.

    States are numbered within their graph: 0 starts and the last is final. Exactly the arcs into
    the final state have label -1, and none leaves it. Every other arc consumes one frame, and its
    label is a column of the scores. A graph's arcs are sorted by source. A graph may have no
    states at all. The tensors must not be changed in place.
    """

    source: Tensor  # (A,) int32
    destination: Tensor  # (A,) int32
    label: Tensor  # (A,) int32
    aux_label: Tensor  # (A,) int32, carried along for the caller
    score: Tensor  # (A,) float32, a log weight; -inf forbids the arc
    arc_offsets: Tensor  # (G + 1,) int64
    num_states: Tensor  # (G,) int32
    # What kernels derive from the states and arcs alone. `with_labels` shares it.
    structure_cache: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in _FIELDS:
            object.__setattr__(self, name, getattr(self, name).detach().contiguous())
        self._check_tensors()
        self._check_structure()
        self._check_labels(self.destination == self.num_states[self.graph_of_arcs()] - 1)

    @classmethod
    def from_arcs(cls, graphs: Iterable[Iterable[Sequence[float]]]) -> Graphs:
        """Build from one list of `Arc`s, or of such tuples, for each graph.

        The highest state named is the final one. Arcs are sorted by source, stably.
        """
        lists = [sorted((Arc(*arc) for arc in arcs), key=lambda a: a.source) for arcs in graphs]  # type: ignore[arg-type]
        columns = {
            name: torch.tensor([arc[i] for arcs in lists for arc in arcs], dtype=_DTYPES[name])
            for i, name in enumerate(_ARC_FIELDS)
        }
        states = [max((max(arc[:2]) + 1 for arc in arcs), default=0) for arcs in lists]
        return cls(
            **columns,
            arc_offsets=offsets_of(torch.tensor([len(arcs) for arcs in lists], dtype=torch.int64)),
            num_states=torch.tensor(states, dtype=torch.int32),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Graphs]) -> Graphs:
        """The graphs of every part, in order."""
        if not parts:
            return cls.from_arcs([])
        joined = {
            name: torch.cat([getattr(part, name) for part in parts])
            for name in (*_ARC_FIELDS, "num_states")
        }
        counts = torch.cat([part.arc_offsets.diff() for part in parts])
        return parts[0]._replace(**joined, arc_offsets=offsets_of(counts))

    def __len__(self) -> int:
        return len(self.num_states)

    @property
    def device(self) -> torch.device:
        return self.source.device

    @cached_property
    def num_columns(self) -> int:
        """How many columns the scores need: the highest label plus one."""
        return int(self.label.max()) + 1 if len(self.label) else 0

    def graph_of_arcs(self) -> Tensor:
        """The graph that owns each arc, (A,) int64."""
        return torch.repeat_interleave(self.arc_offsets.diff(), output_size=len(self.source))

    def to(self, device: torch.device | str) -> Graphs:
        """These graphs on `device`: the same object, with its caches, if they are there."""
        moved = {name: getattr(self, name).to(device) for name in _FIELDS}
        return self if moved["source"] is self.source else self._replace(**moved)

    def select(self, indices: Tensor | Sequence[int]) -> Graphs:
        """The graphs at `indices`, in that order; repeats are allowed."""
        indices = torch.as_tensor(indices, dtype=torch.int64, device=self.device)
        _require((indices >= 0) & (indices < len(self)), f"indices must be in [0, {len(self)})")
        firsts = self.arc_offsets[indices]
        counts = self.arc_offsets[indices + 1] - firsts
        arcs = ranges(firsts, counts)
        return self._replace(
            **{name: getattr(self, name)[arcs] for name in _ARC_FIELDS},
            arc_offsets=offsets_of(counts),
            num_states=self.num_states[indices],
        )

    def with_labels(self, label: Tensor, score: Tensor) -> Graphs:
        """The same states and arcs with other labels and scores. Final arcs keep label -1."""
        graphs = self._replace(label=label.contiguous(), score=score.detach().contiguous())
        graphs._check_tensors()
        graphs._check_labels(self.label == FINAL_LABEL)
        object.__setattr__(graphs, "structure_cache", self.structure_cache)
        return graphs

    def _replace(self, **changes: Tensor) -> Graphs:
        """Skips the checks, for changes that cannot break the conventions."""
        graphs = object.__new__(Graphs)
        kept = {name: getattr(self, name) for name in _FIELDS}
        vars(graphs).update(kept | changes, structure_cache={})
        return graphs

    def _check_tensors(self) -> None:
        for name, dtype in _DTYPES.items():
            tensor = getattr(self, name)
            if tensor.dtype != dtype or tensor.dim() != 1 or tensor.device != self.device:
                raise ValueError(
                    f"Graphs: {name} must be a 1-D {dtype} tensor on {self.device}, "
                    f"not {tensor.dim()}-D {tensor.dtype} on {tensor.device}."
                )
            if name in _ARC_FIELDS and len(tensor) != len(self.source):
                raise ValueError(
                    f"Graphs: {name} has {len(tensor)} entries for {len(self.source)} arcs."
                )

    def _check_structure(self) -> None:
        offsets = self.arc_offsets
        if len(offsets) != len(self) + 1 or offsets[0] != 0 or offsets[-1] != len(self.source):
            raise ValueError(
                f"Graphs: arc_offsets must be {len(self) + 1} numbers from 0 to {len(self.source)}."
            )
        _require(offsets.diff() >= 0, "arc_offsets must not decrease")
        _require(
            (self.num_states == 0) | (self.num_states >= 2),
            "a graph has a start and a separate final state, or no states",
        )
        graph = self.graph_of_arcs()
        final = self.num_states[graph] - 1
        _require(
            (self.source >= 0) & (self.source < final),
            "an arc must leave a state of its graph other than the final one",
        )
        _require(
            (self.destination >= 0) & (self.destination <= final),
            "an arc must enter a state of its graph",
        )
        _require((self.source.diff() >= 0) | (graph.diff() > 0), "arcs must be sorted by source")

    def _check_labels(self, is_final: Tensor) -> None:
        _require(
            self.label.clamp(max=0) == is_final.int() * FINAL_LABEL,
            "arcs into the final state must have label -1, and all others a label of 0 or more",
        )
        _require(self.score < math.inf, "an arc's score must not be NaN or +inf")


def offsets_of(counts: Tensor) -> Tensor:
    """Where each of several consecutive runs starts, then where the last ends, as int64."""
    return torch.cat([counts.new_zeros(1), counts]).cumsum(0)


def ranges(firsts: Tensor, counts: Tensor) -> Tensor:
    """The runs `firsts[i]:firsts[i] + counts[i]` end to end, as int64."""
    shifts = torch.repeat_interleave(firsts - offsets_of(counts)[:-1], counts)
    return shifts + torch.arange(len(shifts), device=shifts.device)


def _require(holds: Tensor, rule: str) -> None:
    if not holds.all():
        raise ValueError(f"Graphs: {rule} (first broken at index {int((~holds).nonzero()[0])}).")
