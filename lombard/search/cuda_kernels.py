"""Viterbi and forward-backward in Triton. One program runs the whole time loop of an utterance.

A thread owns a state and pulls from its neighbours, so every value has one writer. Values pass
between frames through global memory: a step reads one row and writes another, and a barrier ends
it. Loops are `while` loops, which Triton never pipelines across that barrier. Values are float64;
only their small differences pass through float32 exponentials.

As in k2, one more step follows the last frame, in which only the final arcs can be taken.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import triton
import triton.language as tl
from torch import Tensor

Pointer: TypeAlias = tl.tensor
Block: TypeAlias = tl.tensor
Scalar: TypeAlias = tl.tensor

DEPTH = tl.constexpr(4)  # arcs of each state in a tile
FRAMES = tl.constexpr(8)  # frames and arcs in a tile of posteriors
ARCS = tl.constexpr(128)
CERTAINTY = tl.constexpr(2.0**30)  # the count that stands for probability 1
INFINITY = tl.constexpr(float("inf"))
FINAL = tl.constexpr(-1)
NO_LABEL = tl.constexpr(-2)
NO_ARC = tl.constexpr(2**31 - 1)


class Tables(NamedTuple):
    """Each but the first has a half for arcs into states and a half for arcs out of them."""

    state_offsets: Tensor  # graph g owns entries state_offsets[g]:state_offsets[g + 1] of...
    state: Tensor  # its states, by falling degree,
    first: Tensor  # each of which owns entries first:first + degree of...
    degree: Tensor
    arc: Tensor  # its arcs, in rising order,
    neighbour: Tensor  # and the states at their other ends.


@triton.jit
def _load_tile(arc_tables: tl.tuple, first: Block, degree: Block, depth: Scalar) -> tuple:
    """Arcs depth:depth + DEPTH of some states. One that does not exist scores -inf."""
    arc_table, neighbour_table, labels, arc_scores = arc_tables
    k = depth + tl.arange(0, DEPTH)[:, None]
    exists = k < degree[None, :]
    entry = tl.where(exists, first[None, :] + k, 0)
    arc = tl.load(arc_table + entry, exists, NO_ARC)
    neighbour = tl.load(neighbour_table + entry, exists, 0)
    label = tl.load(labels + arc, exists, NO_LABEL)
    return arc, neighbour, label, tl.load(arc_scores + arc, exists, -INFINITY).to(tl.float64)


@triton.jit
def _load_states(
    state_tables: tl.tuple, start: Scalar, count: Scalar, STATES: tl.constexpr
) -> tuple:
    """States start:start + STATES of a graph, and their highest degree. Absent states are -1."""
    state_table, first_table, degree_table = state_tables
    rank = start + tl.arange(0, STATES)
    return (
        tl.load(state_table + rank, rank < count, -1),
        tl.load(first_table + rank, rank < count, 0),
        tl.load(degree_table + rank, rank < count, 0),
        tl.load(degree_table + start, start < count, 0),
    )


@triton.jit
def _emissions(utterance: tl.tuple, t: Scalar, label: Block) -> Block:
    scores, columns, length = utterance
    emits = (label >= 0) & (t >= 0) & (t < length)
    emission = tl.load(scores + t.to(tl.int64) * columns + label, emits, -INFINITY)
    return tl.where((label == FINAL) & (t == length), 0.0, emission)


@triton.jit
def _reduce(earlier: Pointer, tile: tl.tuple, emission: Block, VITERBI: tl.constexpr) -> tuple:
    """Each state's best value over a tile; the arc that gives it, or the sum relative to it."""
    arc, neighbour, _, arc_score = tile
    # A NaN becomes +inf, which every maximum passes on to the check in `_finish`.
    value = tl.load(earlier + neighbour) + (arc_score + emission.to(tl.float64))
    value = tl.where(value < INFINITY, value, INFINITY)
    best = tl.max(value, 0)
    if VITERBI:
        rest = tl.min(tl.where(value == best[None, :], arc, NO_ARC), 0)
    else:
        rest = tl.sum(_ratio(value, best[None, :]), 0)
    return best, rest


@triton.jit
def _ratio(value: Block, best: Block) -> Block:
    return tl.where(value == best, 1.0, tl.exp((value - best).to(tl.float32)))


@triton.jit
def _finish(
    step: tl.tuple,
    states: tl.tuple,
    tile: tl.tuple,
    emission: Block,
    winners: Pointer,
    VITERBI: tl.constexpr,
) -> Block:
    """Advance some states by a frame, given their first tile. Returns which met NaN or +inf."""
    arc_tables, utterance, t, earlier, later = step
    state, first, degree, max_degree = states
    best, rest = _reduce(earlier, tile, emission, VITERBI)
    depth = tl.full((), DEPTH, tl.int32)
    while depth < max_degree:
        more = _load_tile(arc_tables, first, degree, depth)
        other, other_rest = _reduce(earlier, more, _emissions(utterance, t, more[2]), VITERBI)
        merged = tl.maximum(best, other)
        if VITERBI:
            rest = tl.where(other > best, other_rest, rest)
        else:
            rest = rest * _ratio(best, merged) + other_rest * _ratio(other, merged)
        best = merged
        depth += DEPTH
    if VITERBI:
        tl.store(winners + state, rest, state >= 0)
    else:
        best += tl.log(rest).to(tl.float64)
    tl.store(later + state, best, state >= 0)
    return best == INFINITY


@triton.jit(do_not_specialize=["all_states", "frames", "columns", "rows", "width"])
def sweep(
    state_offsets: Pointer, state_table: Pointer, first_table: Pointer, degree_table: Pointer,
    arc_table: Pointer, neighbour_table: Pointer, labels: Pointer, arc_scores: Pointer,
    sources: Pointer, scores: Pointer, lengths: Pointer, graph_index: Pointer,
    values: Pointer, totals: Pointer, winners: Pointer, paths: Pointer,
    all_states: Scalar, frames: Scalar, columns: Scalar, rows: Scalar, width: Scalar,
    VITERBI: tl.constexpr, STATES: tl.constexpr,
) -> None:  # fmt: skip
    """Program (b, 0) runs utterance b forwards, and program (b, 1), if launched, backwards.

    `values` is (B, directions, rows, width); step i reads row i and writes the next, modulo `rows`.
    Viterbi also fills `winners`, (B, frames + 1, width), and traces them back into `paths`.
    """
    b, backwards = tl.program_id(0).to(tl.int64), tl.program_id(1)
    g, length = tl.load(graph_index + b), tl.load(lengths + b).to(tl.int32)
    offset = tl.load(state_offsets + g)
    count = (tl.load(state_offsets + g + 1) - offset).to(tl.int32)
    offset += backwards * all_states
    state_tables = (state_table + offset, first_table + offset, degree_table + offset)
    arc_tables = (arc_table, neighbour_table, labels, arc_scores)
    utterance = (scores + b * frames * columns, columns, length)
    width = width.to(tl.int64)
    values += (b * tl.num_programs(1) + backwards) * rows * width

    start = tl.zeros((), tl.int32)
    while start < width:
        state = start + tl.arange(0, STATES)
        origin = tl.where(state == backwards * (count - 1), 0.0, -INFINITY)
        tl.store(values + state, origin.to(tl.float64), state < width)
        start += STATES
    tl.debug_barrier()

    # The first tile stays in registers, and its scores are fetched a frame ahead.
    # For a transcript's graph, that is all or most of the work.
    head = _load_states(state_tables, 0, count, STATES)
    head_tile = _load_tile(arc_tables, head[1], head[2], 0)
    t, i = backwards * length, tl.zeros((), tl.int32)
    emission = _emissions(utterance, t, head_tile[2])
    invalid = tl.zeros((STATES,), tl.int1)
    while (i <= length) & (count > 0):
        next_t = t + 1 - 2 * backwards
        next_emission = _emissions(utterance, next_t, head_tile[2])
        step = (
            arc_tables,
            utterance,
            t,
            values + i % rows * width,
            values + (i + 1) % rows * width,
        )
        won = winners + (b * (frames + 1) + t) * width if VITERBI else None
        invalid |= _finish(step, head, head_tile, emission, won, VITERBI)
        start = tl.full((), STATES, tl.int32)
        while start < count:
            states = _load_states(state_tables, start, count, STATES)
            tile = _load_tile(arc_tables, states[1], states[2], 0)
            invalid |= _finish(step, states, tile, _emissions(utterance, t, tile[2]), won, VITERBI)
            start += STATES
        tl.debug_barrier()
        t, i, emission = next_t, i + 1, next_emission

    total = tl.load(values + i % rows * width + count - 1, count > 0, -INFINITY)
    total = tl.where(tl.max(invalid.to(tl.int32), 0) > 0, float("nan"), total)
    tl.store(totals + b, total, backwards == 0)
    if VITERBI:
        on_path = count - 1
        t = tl.where(total > -INFINITY, length, -1)
        while t >= 0:
            position = b * (frames + 1) + t
            arc = tl.load(winners + position * width + on_path)
            tl.store(paths + position, arc.to(tl.int64))
            on_path = tl.load(sources + arc)
            t -= 1


@triton.jit(do_not_specialize=["frames", "columns", "width"])
def count_posteriors(
    arc_offsets: Pointer, sources: Pointer, destinations: Pointer, labels: Pointer,
    arc_scores: Pointer, scores: Pointer, lengths: Pointer, graph_index: Pointer,
    values: Pointer, totals: Pointer, counts: Pointer,
    frames: Scalar, columns: Scalar, width: Scalar,
) -> None:  # fmt: skip
    """Add each arc's posterior to its column, given both sweeps. A program takes FRAMES frames.

    Posteriors are added as integers, so that the order of the atomic additions cannot matter.
    """
    blocks = tl.cdiv(frames, FRAMES)
    b = (tl.program_id(0) // blocks).to(tl.int64)
    t = (tl.program_id(0) % blocks * FRAMES + tl.arange(0, FRAMES)[:, None]).to(tl.int64)
    g, length, total = tl.load(graph_index + b), tl.load(lengths + b), tl.load(totals + b)
    before = values + (2 * b * (frames + 2) + t) * width
    after = values + ((2 * b + 1) * (frames + 2) + length - t) * width
    start, end = tl.load(arc_offsets + g), tl.load(arc_offsets + g + 1)
    while (start < end) & (total > -INFINITY):
        arc = start + tl.arange(0, ARCS)[None, :]
        label = tl.load(labels + arc, arc < end, NO_LABEL)
        emits = (label >= 0) & (t < length)
        cell = (b * frames + t) * columns + label
        through = (
            tl.load(before + tl.load(sources + arc, arc < end, 0), emits, -INFINITY)
            + tl.load(arc_scores + arc, arc < end, 0.0).to(tl.float64)
            + tl.load(scores + cell, emits, 0.0).to(tl.float64)
            + tl.load(after + tl.load(destinations + arc, arc < end, 0), emits, 0.0)
        )
        share = (tl.exp((through - total).to(tl.float32)) * CERTAINTY + 0.5).to(tl.int32)
        tl.atomic_add(counts + cell, share, emits & (share > 0), sem="relaxed")
        start += ARCS
