"""Gaussians on a CPU: a frame to a vector lane, and eight Gaussians at a time in registers.

No result depends on the number of threads. The kernels share one file because Numba's cache does
not notice a change to a function in another.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit, prange
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor
from torch.nn.functional import pad

from lombard import lanes
from lombard.lanes import LANES, broadcast, load, multiply_add, splat, store
from lombard.models.gmm.kernels import SMALLEST_POSTERIOR, Moments, Windows
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.threads import match_numba_threads

Array = np.ndarray

_TOGETHER = 8
_SPAN = 64  # Frames that are scored while a Gaussian is in the nearest cache: the bits of a mask.
_LISTED = 256  # Gaussians whose densities are held at once, unless one state has more.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": {"contract"}}
# For functions that allocate nothing: counting references to arrays would take half of their time.
_INNER = _OPTIONS | {"_nrt": False}


class _Model(NamedTuple):
    means: Array
    scales: Array
    peaks: Array
    offsets: Array
    listed: int  # The room that `_Scratch` needs.


class _Scratch(NamedTuple):
    gaussians: Array  # The Gaussians to score.
    starts: Array  # (SPAN,): the flat index of each frame to score
    frames: Array  # (tiles, D, LANES)
    densities: Array  # (tiles, listed, LANES)
    totals: Array  # (LANES,)
    sharing: Array  # For each Gaussian, a bit for each frame in which it has a share.
    sharers: Array  # (SPAN,): the `starts` of one Gaussian's frames
    weights: Array  # (SPAN,): its shares in them


def score_windows(mixtures: Mixtures, values: Tensor, windows: Windows, frames: int) -> Tensor:
    scores = values.new_empty(len(windows.starts), frames, windows.states.shape[1])
    arrays = (tensor.contiguous().numpy() for tensor in windows)
    _score(_model(mixtures), values.numpy(), *arrays, match_numba_threads(), scores.numpy())
    return scores


def add_moments(
    moments: Moments, mixtures: Mixtures, values: Tensor, groups: Groups, measured: Tensor
) -> None:
    _share_out(mixtures, values, groups, measured, moments, values[:0], values[:0])


def expect(table: Tensor, mixtures: Mixtures, values: Tensor, groups: Groups) -> Tensor:
    padded = pad(table, (0, -table.shape[1] % LANES))
    expected = torch.from_numpy(np.zeros((len(values), padded.shape[1]), np.float32))
    nothing = values[:0].double()
    unused = Moments(nothing.view(0), nothing, nothing, nothing.new_zeros(len(mixtures.sizes)))
    _share_out(mixtures, values, groups, values, unused, padded, expected)
    return expected[:, : table.shape[1]]


def weighted_scatter(
    values: Tensor, weights: Tensor, spans: Tensor, num_owners: int, first_row: int
) -> Tensor:
    size = values.shape[1] + 1
    spare = -weights.shape[1] % _TOGETHER
    weights = pad(weights, (0, spare)) if spare else weights
    shape = (num_owners, weights.shape[1], size - first_row, size + -size % LANES)
    scatter = torch.from_numpy(np.zeros(shape))
    arrays = (values.numpy(), weights.numpy(), spans.numpy())
    _scatter(*arrays, first_row, match_numba_threads(), scatter.numpy())
    return scatter


def _model(mixtures: Mixtures) -> _Model:
    tensors = (mixtures.means, mixtures.scales, mixtures.peaks, mixtures.offsets)
    means, scales, peaks, offsets = (tensor.contiguous().numpy() for tensor in tensors)
    return _Model(means, scales, peaks, offsets, max(_LISTED, int(mixtures.sizes.max())))


def _share_out(
    mixtures: Mixtures,
    values: Tensor,
    groups: Groups,
    measured: Tensor,
    moments: Moments,
    table: Tensor,
    expected: Tensor,
) -> None:
    counts, threads = groups.counts.numpy(), match_numba_threads()
    work = counts * (mixtures.sizes.numpy() + 2 * _TOGETHER)
    tensors = (values, groups.rows, groups.counts.cumsum(0), measured, *moments, table, expected)
    arrays = (tensor.numpy() for tensor in tensors)
    _posteriors(_model(mixtures), _deal(work, threads), threads, *arrays)


@njit(**_OPTIONS)
def _deal(work: Array, threads: int) -> Array:
    """A thread for each piece of work: the largest first, each to the thread that has least."""
    owners, loads = np.empty(len(work), np.int64), np.zeros(threads, np.int64)
    for piece in np.argsort(-work):
        owners[piece] = loads.argmin()
        loads[owners[piece]] += work[piece]
    return owners


@njit(**_OPTIONS)
def _scratch(model: _Model) -> _Scratch:
    room, tiles, dimension = model.listed + _TOGETHER, _SPAN // LANES, model.means.shape[1]
    return _Scratch(
        np.zeros(room, np.int64),
        np.zeros(_SPAN, np.int64),
        _aligned(tiles * dimension * LANES).reshape(tiles, dimension, LANES),
        _aligned(tiles * room * LANES).reshape(tiles, room, LANES),
        _aligned(LANES),
        np.zeros(room, np.int64),
        np.zeros(_SPAN, np.int64),
        np.zeros(_SPAN),
    )


@njit(**_OPTIONS)
def _aligned(size: int) -> Array:
    """Zeros, of which no vector straddles two cache lines."""
    zeros = np.zeros(size + LANES, np.float32)
    first = LANES - np.int64(zeros.ctypes.data // 4) % LANES
    return zeros[first : first + size]


@njit(**_INNER)
def _gather(values: Array, starts: Array, tiles: int, frames: Array) -> None:
    """Turn the rows that begin at flat `starts` into the lanes of `frames`."""
    size = values.shape[1]
    for tile in range(tiles):
        if size < LANES:
            for lane in range(LANES):
                for d in range(size):
                    frames[tile, d, lane] = values[starts[tile * LANES + lane] // size, d]
            continue
        for first in range(0, size, LANES):
            d = min(first, size - LANES)
            lanes.transpose(frames, (tile * size + d) * LANES, values, starts, tile * LANES, d)


@njit(inline="always")
def _step(total: Any, x: Any, means: Array, scales: Array, index: int) -> Any:
    # The difference comes first, so that a large offset costs no precision.
    distance = lanes.multiply(lanes.subtract(x, broadcast(means, index)), broadcast(scales, index))
    return multiply_add(distance, distance, total)


@njit(**_INNER)
def _log_densities(
    model: _Model, scratch: _Scratch, count: int, tiles: int, values: Array, coming: Array
) -> None:
    """Score the first `count` listed Gaussians on the first `tiles` tiles of frames.

    Meanwhile the `coming` rows of `values` are fetched, or else the next Gaussians.
    """
    means, scales, peaks = model.means, model.scales, model.peaks
    listed, frames, out = scratch.gaussians, scratch.frames, scratch.densities
    size, fetched, unseen = means.shape[1], 0, 0 if len(coming) else count
    at_a_time = len(coming) * _TOGETHER // max(count * tiles, 1) + 1
    for first in range(0, count, _TOGETHER):
        g0, g1, g2, g3 = listed[first], listed[first + 1], listed[first + 2], listed[first + 3]
        g4, g5, g6, g7 = listed[first + 4], listed[first + 5], listed[first + 6], listed[first + 7]
        for tile in range(tiles):
            for row in range(fetched, min(fetched + at_a_time, len(coming))):
                for d in range(0, size + LANES - 1, LANES):
                    lanes.prefetch(values, coming[np.uint64(row)] * size + min(d, size - 1))
            fetched += at_a_time
            for soon in range(first + _TOGETHER + tile, min(first + 2 * _TOGETHER, unseen), tiles):
                for d in range(0, size, LANES):
                    lanes.prefetch(means, listed[soon] * size + d)
                    lanes.prefetch(scales, listed[soon] * size + d)
            t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = splat(0.0)
            for d in range(size):
                x = load(frames, (tile * size + d) * LANES)
                t0 = _step(t0, x, means, scales, g0 * size + d)
                t1 = _step(t1, x, means, scales, g1 * size + d)
                t2 = _step(t2, x, means, scales, g2 * size + d)
                t3 = _step(t3, x, means, scales, g3 * size + d)
                t4 = _step(t4, x, means, scales, g4 * size + d)
                t5 = _step(t5, x, means, scales, g5 * size + d)
                t6 = _step(t6, x, means, scales, g6 * size + d)
                t7 = _step(t7, x, means, scales, g7 * size + d)
            at = (tile * out.shape[1] + first) * LANES
            store(out, at, lanes.subtract(broadcast(peaks, g0), t0))
            store(out, at + LANES, lanes.subtract(broadcast(peaks, g1), t1))
            store(out, at + 2 * LANES, lanes.subtract(broadcast(peaks, g2), t2))
            store(out, at + 3 * LANES, lanes.subtract(broadcast(peaks, g3), t3))
            store(out, at + 4 * LANES, lanes.subtract(broadcast(peaks, g4), t4))
            store(out, at + 5 * LANES, lanes.subtract(broadcast(peaks, g5), t5))
            store(out, at + 6 * LANES, lanes.subtract(broadcast(peaks, g6), t6))
            store(out, at + 7 * LANES, lanes.subtract(broadcast(peaks, g7), t7))


@njit(inline="always")
def _mix(densities: Array, first: int, count: int) -> tuple[Any, Any]:
    """The log of the sum of `count` densities. They become relative to the best: their sum too."""
    best, total = load(densities, first * LANES), splat(0.0)
    for g in range(first + 1, first + count):
        best = lanes.maximum(best, load(densities, g * LANES))
    for g in range(first, first + count):
        relative = lanes.exp(lanes.subtract(load(densities, g * LANES), best))
        store(densities, g * LANES, relative)
        total = lanes.add(total, relative)
    return lanes.add(best, lanes.log(total)), total


@njit(**_OPTIONS, parallel=True)
def _score(
    model: _Model,
    values: Array,
    starts: Array,
    states: Array,
    slots: Array,
    begins: Array,
    ends: Array,
    threads: int,
    scores: Array,
) -> None:
    for thread in prange(threads):
        scratch = _scratch(model)
        for b in range(thread, len(starts), threads):
            _score_utterance(
                model,
                scratch,
                values[starts[b] :],
                states[b],
                slots[b],
                begins[b],
                ends[b],
                scores[b],
            )


@njit(**_OPTIONS)
def _score_utterance(
    model: _Model,
    scratch: _Scratch,
    values: Array,
    states: Array,
    slots: Array,
    begins: Array,
    ends: Array,
    scores: Array,
) -> None:
    """Runs that hold the same states, as silences do, are scored once over all their frames."""
    cells, wanted = scores.reshape(-1), np.empty(len(scores), np.bool_)
    for cell in range(np.uint64(len(cells))):
        cells[cell] = -np.inf
    runs = _runs(model, states, slots)
    for first in range(len(runs)):
        if runs[first, 2] == first:
            twins = runs[runs[:, 2] == first, 0].copy()
            wanted[:] = False
            for column in twins:
                wanted[begins[column] : ends[column]] = True
            own, times = states[runs[first, 0] : runs[first, 1]], np.flatnonzero(wanted)
            _score_run(model, scratch, values, own, times, twins, begins, ends, scores)


@njit(**_OPTIONS)
def _runs(model: _Model, states: Array, slots: Array) -> Array:
    """Neighbouring columns of one slot: (first, end, the earliest run of the same states)."""
    runs, count, end = np.empty((len(states), 3), np.int64), 0, 0
    while end < len(states):
        first, gaussians = end, 0
        while end < len(states) and slots[end] == slots[first]:
            gaussians += model.offsets[states[end] + 1] - model.offsets[states[end]]
            if gaussians > model.listed:
                break
            end += 1
        runs[count, 0], runs[count, 1], runs[count, 2] = first, end, count
        for earlier in range(count):
            other, same = runs[earlier, 0], runs[earlier, 1] - runs[earlier, 0] == end - first
            for step in range(end - first):
                same = same and states[other + step] == states[first + step]
            if same:
                runs[count, 2] = earlier
                break
        count += 1
    return runs[:count]


@njit(**_INNER)
def _score_run(
    model: _Model,
    scratch: _Scratch,
    values: Array,
    states: Array,
    times: Array,
    twins: Array,
    begins: Array,
    ends: Array,
    scores: Array,
) -> None:
    """Score `states` at `times`, for the runs of columns that start at `twins`."""
    listed, starts, frames, densities, _, _, _, _ = scratch
    offsets, room, count = model.offsets, densities.shape[1], 0
    for state in states:
        for g in range(offsets[state], offsets[state + 1]):
            listed[count] = g
            count += 1
    for begin in range(0, len(times), _SPAN):
        width = min(_SPAN, len(times) - begin)
        tiles = (width + LANES - 1) // LANES
        for position in range(tiles * LANES):
            starts[position] = times[begin + min(position, width - 1)] * values.shape[1]
        _gather(values, starts, tiles, frames)
        _log_densities(model, scratch, count, tiles, values, starts[:0])
        for tile in range(tiles):
            at = tile * room
            # Each state's total takes the place of a density that has been used.
            for place in range(len(states)):
                size = offsets[states[place] + 1] - offsets[states[place]]
                log_total, _ = _mix(densities, at, size)
                store(densities, (tile * room + place) * LANES, log_total)
                at += size
            for lane in range(np.uint64(min(LANES, width - tile * LANES))):
                time = times[begin + tile * LANES + np.int64(lane)]
                for column in twins:
                    if begins[column] <= time < ends[column]:
                        for step in range(np.uint64(len(states))):
                            total = densities[np.uint64(tile), step, lane]
                            scores[np.uint64(time), np.uint64(column) + step] = total


@njit(**_OPTIONS, parallel=True)
def _posteriors(
    model: _Model,
    owners: Array,
    threads: int,
    values: Array,
    rows: Array,
    ends: Array,
    measured: Array,
    counts: Array,
    sums: Array,
    squares: Array,
    log_likelihoods: Array,
    table: Array,
    expected: Array,
) -> None:
    for thread in prange(threads):
        scratch = _scratch(model)
        for state in range(len(owners)):
            if owners[state] == thread:
                own = rows[ends[state - 1] if state else 0 : ends[state]]
                log_likelihoods[state] += _state_posteriors(
                    model, scratch, state, values, own, measured,
                    counts, sums, squares, table, expected,
                )  # fmt: skip


@njit(**_INNER)
def _state_posteriors(
    model: _Model,
    scratch: _Scratch,
    state: int,
    values: Array,
    rows: Array,
    measured: Array,
    counts: Array,
    sums: Array,
    squares: Array,
    table: Array,
    expected: Array,
) -> float:
    """With a `table`, add to `expected`; without, to the moments. Returns the log-likelihood."""
    low, size = model.offsets[state], model.offsets[state + 1] - model.offsets[state]
    _, starts, frames, densities, totals, sharing, sharers, weights = scratch
    room, dimension, log_likelihood = densities.shape[1], values.shape[1], 0.0
    for g in range(size):
        scratch.gaussians[g] = low + g
    for begin in range(0, len(rows), _SPAN):
        width = min(_SPAN, len(rows) - begin)
        tiles = (width + LANES - 1) // LANES
        for position in range(_SPAN):
            starts[position] = rows[begin + min(position, width - 1)] * dimension
        _gather(values, starts, tiles, frames)
        _log_densities(model, scratch, size, tiles, values, rows[begin + _SPAN : begin + 2 * _SPAN])
        sharing[:size] = 0
        for tile in range(tiles):
            filled, first = min(LANES, width - tile * LANES), tile * LANES
            log_total, total = _mix(densities, tile * room, size)
            store(totals, 0, log_total)
            for lane in range(filled):
                log_likelihood += totals[lane]
            scale = lanes.divide(splat(1.0), total)
            for g in range(size):
                shares = lanes.multiply(load(densities, (tile * room + g) * LANES), scale)
                store(densities, (tile * room + g) * LANES, shares)
                found = lanes.greater(shares, splat(SMALLEST_POSTERIOR)) & ((1 << filled) - 1)
                sharing[np.uint64(g)] |= found << first
        for g in range(size):
            remaining, count, total_share = sharing[g], 0, 0.0
            while remaining:
                position = np.uint64(trailing_zeros(remaining))
                remaining &= remaining - 1
                share = densities[
                    position // np.uint64(LANES), np.uint64(g), position % np.uint64(LANES)
                ]
                if len(table):
                    _add_scaled(expected, rows[begin + np.int64(position)], table, low + g, share)
                    continue
                sharers[np.uint64(count)], weights[np.uint64(count)] = starts[position], share
                count, total_share = count + 1, total_share + share
            if count:
                counts[low + g] += total_share
                own, d = (low + g) * dimension, 0
                while d + 40 <= dimension:
                    lanes.add_powers(sums, squares, own, measured, sharers, weights, count, d, 40)
                    d += 40
                while d + 16 <= dimension:
                    lanes.add_powers(sums, squares, own, measured, sharers, weights, count, d, 16)
                    d += 16
                for rest in range(d, dimension):
                    lanes.add_powers(sums, squares, own, measured, sharers, weights, count, rest, 1)
    return log_likelihood


@njit(inline="always")
def _add_scaled(out: Array, row: int, table: Array, entry: int, scale: float) -> None:
    size = table.shape[1]
    for e in range(0, size, LANES):
        term = load(table, entry * size + e)
        store(out, row * size + e, multiply_add(splat(scale), term, load(out, row * size + e)))


@njit(**_OPTIONS, parallel=True)
def _scatter(
    values: Array, weights: Array, spans: Array, first_row: int, threads: int, out: Array
) -> None:
    for thread in prange(threads):
        _scatter_rows(values, weights, spans, first_row, thread, threads, out)


@njit(**_OPTIONS)
def _scatter_rows(
    values: Array,
    weights: Array,
    spans: Array,
    first_row: int,
    thread: int,
    threads: int,
    out: Array,
) -> None:
    """Every `threads`th vector of the matrices. A sum stays float32 for one utterance at most."""
    dimension, (_, count, height, stride) = values.shape[1], out.shape
    frames = _aligned(4 * _SPAN * stride).reshape(-1, stride)
    kept, apart = np.empty((len(frames), count), np.float32), height * stride
    for start, length, owner in spans:
        for begin in range(start, start + length, len(frames)):
            width = 0
            for row in range(begin, min(begin + len(frames), start + length)):
                if weights[row].any():
                    for d in range(dimension):
                        frames[width, d] = values[row, d]
                    for i in range(count):
                        kept[width, i] = weights[row, i]
                    frames[width, dimension] = 1.0
                    width += 1
            piece = 0
            for j in range(first_row, dimension + 1):
                for k in range(0, j + 1, LANES):
                    piece += 1
                    if piece % threads != thread:
                        continue
                    for i in range(0, count, _TOGETHER):
                        t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = splat(0.0)
                        for t in range(width):
                            at, own = t * stride, t * count + i
                            x = lanes.multiply(broadcast(frames, at + j), load(frames, at + k))
                            t0 = multiply_add(x, broadcast(kept, own), t0)
                            t1 = multiply_add(x, broadcast(kept, own + 1), t1)
                            t2 = multiply_add(x, broadcast(kept, own + 2), t2)
                            t3 = multiply_add(x, broadcast(kept, own + 3), t3)
                            t4 = multiply_add(x, broadcast(kept, own + 4), t4)
                            t5 = multiply_add(x, broadcast(kept, own + 5), t5)
                            t6 = multiply_add(x, broadcast(kept, own + 6), t6)
                            t7 = multiply_add(x, broadcast(kept, own + 7), t7)
                        at = (owner * count + i) * apart + (j - first_row) * stride + k
                        for total in (t0, t1, t2, t3, t4, t5, t6, t7):
                            lanes.add_to_doubles(out, at, total)
                            at += apart
