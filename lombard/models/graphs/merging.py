"""Shrinking a grammar's graph once a tree has tied many of its contexts together."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from lombard.models.graphs.states import StateGraphs
from lombard.search.graphs import Graphs

# Source, destination, label, auxiliary label and score.
_Arc = tuple[int, int, int, int, float]


def merge_tied_states(states: StateGraphs, leaves: Tensor) -> StateGraphs:
    """One graph, on the CPU, with the same best path under any scores and fewer states.

    States of the same leaf (`leaves` has one for each context) become one if all that can follow
    them is alike, or all that can precede them.
    """
    graph, contexts = states.graphs, states.state_contexts
    fields = (graph.source, graph.destination, graph.label, graph.aux_label, graph.score)
    arcs = list(zip(*(field.tolist() for field in fields), strict=True))
    sounds, inner = leaves[contexts].tolist(), range(1, len(contexts) - 1)
    arcs = _merge(arcs, sounds, reversed(inner))
    arcs = _reversed(_merge(_reversed(arcs), sounds, inner))
    kept = sorted({state for arc in arcs for state in arc[:2]})
    numbers = {state: number for number, state in enumerate(kept)}
    merged = Graphs.from_arcs([[(numbers[a], numbers[b], *rest) for a, b, *rest in arcs]])
    slots = torch.zeros(len(kept), dtype=torch.int32)
    return StateGraphs(merged, states.contexts, contexts[kept], slots)


def _merge(arcs: list[_Arc], sounds: list[int], order: Iterable[int]) -> list[_Arc]:
    """Merge states with the same sound and the same arcs out. `order` has later states first."""
    onward = defaultdict(list)
    for arc in arcs:
        onward[arc[0]].append(arc)
    same, first_with = list(range(len(sounds))), dict[object, int]()
    for state in order:
        ways = frozenset(
            (None if arc[1] == state else same[arc[1]], *arc[2:]) for arc in onward[state]
        )
        same[state] = first_with.setdefault((sounds[state], ways), state)
    return list(dict.fromkeys((same[a], same[b], c, d, e) for a, b, c, d, e in arcs))


def _reversed(arcs: list[_Arc]) -> list[_Arc]:
    return [(b, a, c, d, e) for a, b, c, d, e in arcs]
