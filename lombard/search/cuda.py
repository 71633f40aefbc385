"""The built-in back end on a GPU: lays graphs out for the Triton kernels, and launches them.

Only the first search of a graph structure makes the host wait for the device.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import triton
from torch import Tensor

from lombard.search import cuda_kernels as kernels
from lombard.search.graphs import Graphs, offsets_of
from lombard.search.problem import Problem

_WARP = 32
_MAX_TILE_STATES = 256


class _Layout(NamedTuple):
    """The arcs into every state, then the arcs out of every state, as the kernels read them."""

    tables: kernels.Tables
    max_states: int
    tile_states: int


def best_path(problem: Problem) -> tuple[Tensor, Tensor]:
    graphs, scores, lengths, graph_index = problem
    utterances, frames, columns = scores.shape
    tables, states, tile = _layout(graphs)
    total = scores.new_empty(utterances, dtype=torch.float64)
    arcs = lengths.new_full((utterances, frames + 1), -1)
    values = total.new_empty(utterances, 2, states)
    winners = graphs.source.new_empty(utterances, frames + 1, states)
    with torch.cuda.device_of(scores):
        kernels.sweep[utterances, 1](
            *tables, graphs.label, graphs.score, graphs.source, scores, lengths, graph_index,
            values, total, winners, arcs, len(tables.state) // 2, frames, columns, 2, states,
            VITERBI=True, STATES=tile, num_warps=tile // _WARP,
        )  # fmt: skip
    return total, arcs


def forward_backward(problem: Problem, with_posteriors: bool) -> tuple[Tensor, Tensor]:
    graphs, scores, lengths, graph_index = problem
    utterances, frames, columns = scores.shape
    tables, states, tile = _layout(graphs)
    directions, rows = (2, frames + 2) if with_posteriors else (1, 2)
    total = scores.new_empty(utterances, dtype=torch.float64)
    values = total.new_empty(utterances, directions, rows, states)
    with torch.cuda.device_of(scores):
        kernels.sweep[utterances, directions](
            *tables, graphs.label, graphs.score, None, scores, lengths, graph_index,
            values, total, None, None, len(tables.state) // 2, frames, columns, rows, states,
            VITERBI=False, STATES=tile, num_warps=tile // _WARP,
        )  # fmt: skip
        if not with_posteriors:
            return total, scores[:, :0]
        counts = torch.zeros_like(scores, dtype=torch.int32)
        kernels.count_posteriors[(utterances * triton.cdiv(frames, kernels.FRAMES.value),)](
            graphs.arc_offsets, graphs.source, graphs.destination, graphs.label, graphs.score,
            scores, lengths, graph_index, values, total, counts, frames, columns, states,
        )  # fmt: skip
    return total, counts * scores.new_full((), 1 / kernels.CERTAINTY.value)


def _layout(graphs: Graphs) -> _Layout:
    if __name__ not in graphs.structure_cache:
        graphs.structure_cache[__name__] = _lay_out(graphs)
    return graphs.structure_cache[__name__]


def _lay_out(graphs: Graphs) -> _Layout:
    state_offsets = offsets_of(graphs.num_states)
    graph = torch.repeat_interleave(graphs.num_states.long())
    first_state = state_offsets[graphs.graph_of_arcs()]
    ends = (graphs.destination, graphs.source)
    halves = []
    for direction, (near, far) in enumerate([ends, ends[::-1]]):
        owner, arc = (first_state + near).sort(stable=True)
        degree = torch.bincount(owner, minlength=len(graph))
        first = offsets_of(degree)[:-1] + direction * len(arc)
        # With the busiest states of a graph first, the states of a tile have like amounts of work.
        order = (graph * (len(arc) + 1) - degree).sort(stable=True).indices
        halves.append((order - state_offsets[graph], first[order], degree[order], arc, far[arc]))
    tables = kernels.Tables(state_offsets, *(torch.cat(pair).int() for pair in zip(*halves)))
    states = max(int(graphs.num_states.max()) if len(graphs) else 0, 1)
    tile = min(max(triton.next_power_of_2(states), _WARP), _MAX_TILE_STATES)
    return _Layout(tables, states, tile)
