"""Viterbi and forward-backward in Numba, in float64.

Arcs are sorted by source, so those that leave a range of states are one flat run. Each frame
visits only the run of its live range, from the lowest state that can finish in time to the highest
reached. Indices are unsigned to spare Numba's test for negative ones. The kernels share one file
because Numba's cache does not notice a change to a function in another.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit, prange, uint64

Array = np.ndarray


class GraphArrays(NamedTuple):
    source: Array
    destination: Array
    label: Array
    score: Array
    arc_offsets: Array
    num_states: Array


class _Graph(NamedTuple):
    """One graph's arcs that consume a frame, and what is known of each state."""

    source: Array
    destination: Array
    label: Array
    score: Array
    place: Array  # of the arc in the whole batch of graphs
    first_out: Array  # state s owns arcs first_out[s]:first_out[s + 1]
    reach_low: Array  # arcs from states low:high enter states reach_low[low]:reach_high[high]
    reach_high: Array
    final: Array  # the indices of the final arcs
    goals: Array  # and the states that they leave


@njit(cache=True, nogil=True)
def _unpack(graphs: GraphArrays, g: int) -> _Graph:
    first, last = graphs.arc_offsets[g], graphs.arc_offsets[g + 1]
    states = max(graphs.num_states[g], 1)
    source, destination, label = np.empty((3, last - first), np.uint32)
    score = np.empty(last - first)
    index, final, goals = np.empty((3, last - first), np.int64)
    first_out, reach_high = np.zeros((2, states + 1), np.int64)
    reach_low = np.full(states + 1, states, np.int64)
    n = finals = 0
    for arc in range(uint64(first), uint64(last)):
        if graphs.label[arc] < 0:
            final[finals], goals[finals] = arc, graphs.source[arc]
            finals += 1
            continue
        s, d = np.uint32(graphs.source[arc]), graphs.destination[arc]
        source[n], destination[n], label[n] = s, d, graphs.label[arc]
        score[n], index[n] = graphs.score[arc], arc
        n += 1
        first_out[s + 1] = n
        reach_low[s] = min(reach_low[s], d)
        reach_high[s + 1] = max(reach_high[s + 1], d + 1)
    for i in range(states):
        first_out[i + 1] = max(first_out[i + 1], first_out[i])
        reach_high[i + 1] = max(reach_high[i + 1], reach_high[i])
        reach_low[states - i - 1] = min(reach_low[states - i - 1], reach_low[states - i])
    return _Graph(
        source[:n], destination[:n], label[:n], score[:n], index[:n],
        first_out, reach_low, reach_high, final[:finals], goals[:finals],
    )  # fmt: skip


@njit(cache=True, nogil=True)
def _in_time(graph: _Graph, goals: Array, frames: int) -> tuple[Array, Array]:
    """For each frame, the range of the states from which the frames after it can reach a goal."""
    states = len(graph.first_out) - 1
    needed, changed = np.full(states, frames), True
    lows, highs = np.full(frames + 1, states), np.zeros(frames + 1, np.int64)
    for goal in goals:
        needed[goal] = 0
    while changed:
        changed = False
        for a in range(len(graph.source) - 1, -1, -1):
            if needed[graph.destination[a]] + 1 < needed[graph.source[a]]:
                needed[graph.source[a]], changed = needed[graph.destination[a]] + 1, True
    for s in range(states):
        t = frames - needed[s]
        lows[t], highs[t] = min(lows[t], s), s + 1
    for t in range(frames - 1, 0, -1):
        lows[t], highs[t] = min(lows[t], lows[t + 1]), max(highs[t], highs[t + 1])
    return lows[1:], highs[1:]


class _Trellis(NamedTuple):
    """Only live ranges are stored, end to end: state s after t frames is best[row[t] + s]."""

    best: Array
    row: Array
    lows: Array
    highs: Array


@njit(cache=True, nogil=True)
def _advance(
    graph: _Graph, scores: Array, in_time: tuple[Array, Array], trellis: _Trellis, edge: Array
) -> bool:
    """Take `edge`, each state's best score, through the frames. False at a NaN or +inf."""
    source, destination, label, score, _, first_out, reach_low, reach_high, _, _ = graph
    (best, row, lows, highs), (lowest, highest) = trellis, in_time
    values, low, high, here, valid = np.empty(len(source)), 0, len(edge), 0, True
    for s in range(len(edge)):
        best[s], edge[s] = edge[s], -np.inf
    for t in range(len(scores) + 1):
        while low < high and best[uint64(here + low)] == -np.inf:
            low += 1
        while low < high and best[uint64(here + high - 1)] == -np.inf:
            high -= 1
        row[t], lows[t], highs[t] = here, low, high
        if t == len(scores) or low >= high or not valid:
            break
        begin, end = first_out[low], first_out[high]
        there = here + high - reach_low[low]
        low, high = reach_low[low], reach_high[high]
        for cell in range(uint64(there + low), uint64(there + max(low, high))):
            best[cell] = -np.inf
        for a in range(uint64(begin), uint64(end)):
            values[a] = best[uint64(here + source[a])] + (score[a] + scores[uint64(t), label[a]])
        for a in range(uint64(begin), uint64(end)):
            valid &= values[a] < np.inf
        for a in range(uint64(begin), uint64(end)):
            target = uint64(there + destination[a])
            best[target] = values[a] if values[a] > best[target] else best[target]
        here, low, high = there, max(low, lowest[t]), min(high, highest[t])
    for s in range(low, high):
        edge[s] = best[here + s]
    return valid


@njit(cache=True, nogil=True)
def _trace(graph: _Graph, scores: Array, trellis: _Trellis, state: int, path: Array) -> int:
    """Fill `path` back from `state`, and return the state that it starts in."""
    source, destination, label, score, index, first_out, _, _, _, _ = graph
    best, row, lows, highs = trellis
    # Finding one winning arc a frame again is cheaper than recording one for every state.
    first_in, next_in = np.full(len(first_out), -1), np.empty(len(source), np.int64)
    for a in range(len(source) - 1, -1, -1):
        next_in[a], first_in[destination[a]] = first_in[destination[a]], a
    for t in range(len(scores) - 1, -1, -1):
        a = first_in[state]
        while True:
            s = source[a]
            if lows[t] <= s < highs[t]:
                value = best[row[t] + s] + (score[a] + scores[t, label[a]])
                if value == best[row[t + 1] + state]:
                    break
            a = next_in[a]
        path[t], state = index[a], source[a]
    return state


@njit(cache=True, nogil=True)
def _viterbi(graphs: GraphArrays, g: int, scores: Array, path: Array, most_cells: int) -> float:
    """Of a large trellis only some rows are kept, and the way back fills in between them again."""
    graph = _unpack(graphs, g)
    frames, states = len(scores), len(graph.first_out) - 1
    span = max(min(most_cells // states, frames), int(np.sqrt(frames)), 1)
    row, lows, highs = np.empty((3, span + 1), np.int64)
    trellis = _Trellis(np.empty((span + 1) * states), row, lows, highs)
    edges, edge = np.empty(((frames + span - 1) // span, states)), np.full(states, -np.inf)
    edge[0] = 0.0
    lowest, highest = _in_time(graph, graph.goals, frames)
    for piece in range(len(edges)):
        for s in range(states):
            edges[piece, s] = edge[s]
        first = piece * span
        if not _advance(
            graph, scores[first : first + span], (lowest[first:], highest[first:]), trellis, edge
        ):
            return np.nan
    total, goal = -np.inf, np.zeros(1, np.int64)
    for arc in graph.final:
        if edge[graphs.source[arc]] + graphs.score[arc] > total:
            goal[0], path[frames] = graphs.source[arc], arc
            total = edge[goal[0]] + graphs.score[arc]
    for piece in range(len(edges) - 1 if total > -np.inf else -1, -1, -1):
        own = scores[piece * span : (piece + 1) * span]
        if piece < len(edges) - 1:
            _advance(graph, own, _in_time(graph, goal, len(own)), trellis, edges[piece])
        goal[0] = _trace(graph, own, trellis, goal[0], path[piece * span :])
    return total


@njit(cache=True, nogil=True, parallel=True)
def viterbi_batch(
    graphs: GraphArrays,
    scores: Array,
    lengths: Array,
    graph_index: Array,
    total: Array,
    arcs: Array,
    most_cells: int,
) -> None:
    for b in prange(len(scores)):
        total[b] = _viterbi(graphs, graph_index[b], scores[b, : lengths[b]], arcs[b], most_cells)


# A state's forward probability is weight * exp(best). `best` follows Viterbi's recursion, so no
# range of scores can overflow or lose a path, and no logarithm is needed. A weight grows by at most
# the in-degree each frame, and is folded into `best` often enough to stay far below 1e308.
_FOLD_FRAMES = 16
_LOWEST_EXPONENT = -512.0
_SQUARINGS = 10
# A posterior. Summed over a million states and frames, it is below float32's rounding.
_NEGLIGIBLE = 1e-14
_TAYLOR = tuple(1 / math.factorial(k) for k in range(8, -1, -1))


@njit(cache=True, nogil=True, fastmath={"contract"})
def _exponentiate(values: Array) -> None:
    """exp in place for values up to about 0, to 1e-12; unlike libm's, it is vectorised."""
    for i in range(len(values)):
        x = values[i]
        small = (x if x > _LOWEST_EXPONENT else _LOWEST_EXPONENT) / 2**_SQUARINGS
        y = 0.0
        for coefficient in _TAYLOR:
            y = y * small + coefficient
        for _ in range(_SQUARINGS):
            y *= y
        values[i] = y if x > _LOWEST_EXPONENT else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def _forward_backward(graphs: GraphArrays, g: int, scores: Array, posteriors: Array) -> float:
    graph = _unpack(graphs, g)
    source, destination, label, score, _, first_out, reach_low, reach_high, final, goals = graph
    frames, states = len(scores), len(first_out) - 1
    kept = frames if len(posteriors) else 1
    # shares[t, a] / sums[t, d] is the part of state d's probability that arc a brought in frame t.
    shares, sums = np.empty((kept, len(source))), np.empty((kept, states))
    runs = np.empty((kept, 2), np.int64)
    best, next_best, weight = np.zeros(states), np.empty(states), np.ones(states)
    low, high, valid = 0, 1, True
    in_time, _ = _in_time(graph, goals, frames)
    for t in range(frames):
        share, total = shares[t % kept], sums[t % kept]
        begin, end = uint64(first_out[low]), uint64(first_out[high])
        runs[t % kept, 0], runs[t % kept, 1] = begin, end
        low, high = reach_low[low], reach_high[high]
        for s in range(uint64(low), uint64(high)):
            next_best[s], total[s] = -np.inf, 0.0
        for a in range(begin, end):
            share[a] = best[source[a]] + (score[a] + scores[uint64(t), label[a]])
        for a in range(begin, end):
            valid &= share[a] < np.inf
        for a in range(begin, end):
            d = destination[a]
            next_best[d] = share[a] if share[a] > next_best[d] else next_best[d]
        for a in range(begin, end):
            share[a] -= next_best[destination[a]]
        _exponentiate(share[begin:end])
        for a in range(begin, end):
            share[a] *= weight[source[a]]
            total[destination[a]] += share[a]
        best, next_best = next_best, best
        for s in range(uint64(low), uint64(high)):
            weight[s] = total[s]
            total[s] = 1.0 / total[s] if total[s] > 0.0 else 0.0
        if t % _FOLD_FRAMES == _FOLD_FRAMES - 1:
            for s in range(low, high):
                best[s], weight[s] = best[s] + np.log(weight[s]), 1.0
        low = max(low, in_time[t])
        while low < high and best[low] == -np.inf:
            low += 1
        while low < high and best[high - 1] == -np.inf:
            high -= 1
        if not valid:
            return np.nan
        if low >= high:
            return -np.inf

    endings, result = np.full(states, -np.inf), -np.inf
    for arc in final:
        s = graphs.source[arc]
        if low <= s < high:
            ending = best[s] + np.log(weight[s]) + graphs.score[arc]
            endings[s], result = np.logaddexp(endings[s], ending), np.logaddexp(result, ending)
    if result == -np.inf or len(posteriors) == 0:
        return result

    _flow_back(graph, np.exp(endings - result), shares[:frames], sums, runs, posteriors)
    return result


@njit(cache=True, nogil=True)
def _flow_back(
    graph: _Graph, occupancy: Array, shares: Array, sums: Array, runs: Array, posteriors: Array
) -> None:
    """Posterior probability flows back along the arcs in the shares in which it came.

    Unlike a forward probability, a tiny one can never grow, so only the others are followed.
    """
    source, destination, label, states = (
        graph.source,
        graph.destination,
        graph.label,
        len(occupancy),
    )
    # The arcs that enter states low:high lie within first_in[low]:last_in[high].
    first_in, last_in = np.full(states + 1, len(source)), np.zeros(states + 1, np.int64)
    for a in range(len(source)):
        d = np.int64(destination[a])
        first_in[d], last_in[d + 1] = min(first_in[d], a), a + 1
    for i in range(states):
        first_in[states - i - 1] = min(first_in[states - i - 1], first_in[states - i])
        last_in[i + 1] = max(last_in[i + 1], last_in[i])
    earlier, low, high = np.zeros(states), 0, states
    for t in range(len(shares) - 1, -1, -1):
        share, total, posterior = shares[t], sums[t], posteriors[t]
        for s in range(uint64(low), uint64(high)):
            reached = occupancy[s] * total[s]
            occupancy[s] = reached if occupancy[s] > _NEGLIGIBLE else 0.0
        while low < high - 1 and occupancy[low] == 0.0:
            low += 1
        while low < high - 1 and occupancy[high - 1] == 0.0:
            high -= 1
        begin, end = max(first_in[low], runs[t, 0]), min(last_in[high], runs[t, 1])
        for a in range(uint64(begin), uint64(end)):
            flow = share[a] * occupancy[destination[a]]
            earlier[source[a]] += flow
            posterior[label[a]] += np.float32(flow)
        occupancy[low:high] = 0.0
        occupancy, earlier = earlier, occupancy
        low, high = int(np.int64(source[begin])), int(np.int64(source[end - 1])) + 1


@njit(cache=True, nogil=True, parallel=True)
def forward_backward_batch(
    graphs: GraphArrays,
    scores: Array,
    lengths: Array,
    graph_index: Array,
    total: Array,
    posteriors: Array,
) -> None:
    """`posteriors` starts as zeros. If it has no frames, only the forward pass runs."""
    for b in prange(len(scores)):
        total[b] = _forward_backward(graphs, graph_index[b], scores[b, : lengths[b]], posteriors[b])
