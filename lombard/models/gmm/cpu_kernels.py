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
_SPAN = 4 * LANES  # Frames that are scored while a Gaussian is in the nearest cache.
_LISTED = 256  # Gaussians whose densities are held at once, unless one state has more.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": {"contract"}}


class _Model(NamedTuple):
    means: Array
    scales: Array
    peaks: Array
    offsets: Array
    listed: int  # The room that `_Scratch` needs.


class _Scratch(NamedTuple):
    gaussians: Array  # The Gaussians to score.
    frames: Array  # (tiles, D, LANES)
    densities: Array  # (tiles, listed, LANES)
    totals: Array  # (LANES,)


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
    expected = values.new_zeros(len(values), table.shape[1])
    nothing = values[:0].double()
    unused = Moments(nothing.view(0), nothing, nothing, nothing.new_zeros(len(mixtures.sizes)))
    _share_out(mixtures, values, groups, values, unused, table, expected)
    return expected


def weighted_scatter(
    values: Tensor, weights: Tensor, spans: Tensor, num_owners: int, first_row: int
) -> Tensor:
    size = values.shape[1] + 1
    weights = pad(weights, (0, -weights.shape[1] % _TOGETHER)).contiguous()
    shape = (num_owners, weights.shape[1], size - first_row, size + -size % LANES)
    scatter = torch.zeros(shape, dtype=torch.float64)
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
        _aligned(tiles * dimension * LANES).reshape(tiles, dimension, LANES),
        _aligned(tiles * room * LANES).reshape(tiles, room, LANES),
        _aligned(LANES),
    )


@njit(**_OPTIONS)
def _aligned(size: int) -> Array:
    """Zeros, of which no vector straddles two cache lines."""
    zeros = np.zeros(size + LANES, np.float32)
    first = LANES - np.int64(zeros.ctypes.data // 4) % LANES
    return zeros[first : first + size]


@njit(inline="always")
def _place(values: Array, row: int, frames: Array, position: int) -> None:
    tile, lane = np.uint64(position // LANES), np.uint64(position % LANES)
    for d in range(np.uint64(values.shape[1])):
        frames[tile, d, lane] = values[np.uint64(row), d]


@njit(inline="always")
def _step(total: Any, x: Any, means: Array, scales: Array, index: int) -> Any:
    # The difference comes first, so that a large offset costs no precision.
    distance = lanes.multiply(lanes.subtract(x, broadcast(means, index)), broadcast(scales, index))
    return multiply_add(distance, distance, total)


@njit(**_OPTIONS)
def _log_densities(model: _Model, scratch: _Scratch, count: int, tiles: int) -> None:
    """Score the first `count` listed Gaussians on the first `tiles` tiles of frames."""
    means, scales, peaks = model.means, model.scales, model.peaks
    listed, frames, out = scratch.gaussians, scratch.frames, scratch.densities
    size = means.shape[1]
    for first in range(0, count, _TOGETHER):
        g0, g1, g2, g3 = listed[first], listed[first + 1], listed[first + 2], listed[first + 3]
        g4, g5, g6, g7 = listed[first + 4], listed[first + 5], listed[first + 6], listed[first + 7]
        for tile in range(tiles):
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
    begins: Array,
    ends: Array,
    threads: int,
    scores: Array,
) -> None:
    for thread in prange(threads):
        scratch = _scratch(model)
        for b in range(thread, len(starts), threads):
            own = values[starts[b] :]
            _score_utterance(model, scratch, own, states[b], begins[b], ends[b], scores[b])


@njit(**_OPTIONS)
def _score_utterance(
    model: _Model,
    scratch: _Scratch,
    values: Array,
    states: Array,
    begins: Array,
    ends: Array,
    scores: Array,
) -> None:
    offsets, room = model.offsets, scratch.densities.shape[1]
    densities, totals, frames = scratch.densities, scratch.totals, scratch.frames
    scores[:] = -np.inf
    first = last = 0
    while last < len(states):
        # Neighbouring columns with one window are scored together.
        first, count = last, 0
        while last < len(states) and begins[last] == begins[first] and ends[last] == ends[first]:
            low, high = offsets[states[last]], offsets[states[last] + 1]
            if count + high - low > model.listed:
                break
            for g in range(low, high):
                scratch.gaussians[count + g - low] = g
            last, count = last + 1, count + high - low
        for begin in range(begins[first], ends[first], _SPAN):
            width = min(_SPAN, ends[first] - begin)
            for position in range(width):
                _place(values, begin + position, frames, position)
            tiles = (width + LANES - 1) // LANES
            _log_densities(model, scratch, count, tiles)
            for tile in range(tiles):
                at, time = tile * room, begin + tile * LANES
                for column in range(first, last):
                    size = offsets[states[column] + 1] - offsets[states[column]]
                    store(totals, 0, _mix(densities, at, size)[0])
                    for lane in range(np.uint64(min(LANES, width - tile * LANES))):
                        scores[np.uint64(time) + lane, np.uint64(column)] = totals[lane]
                    at += size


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


@njit(**_OPTIONS)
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
    densities, totals, frames = scratch.densities, scratch.totals, scratch.frames
    room, dimension, log_likelihood = densities.shape[1], values.shape[1], 0.0
    for g in range(size):
        scratch.gaussians[g] = low + g
    for begin in range(0, len(rows), _SPAN):
        width = min(_SPAN, len(rows) - begin)
        for position in range(width):
            ahead = rows[min(begin + position + _SPAN, len(rows) - 1)] * dimension
            for d in range(0, dimension, LANES):
                lanes.prefetch(values, ahead + d)
            _place(values, rows[begin + position], frames, position)
        tiles = (width + LANES - 1) // LANES
        _log_densities(model, scratch, size, tiles)
        for tile in range(tiles):
            filled = min(LANES, width - tile * LANES)
            log_total, total = _mix(densities, tile * room, size)
            store(totals, 0, log_total)
            for lane in range(filled):
                log_likelihood += totals[lane]
            store(totals, 0, total)
            least = lanes.multiply(total, splat(SMALLEST_POSTERIOR))
            for g in range(size):
                sharing = lanes.greater(load(densities, (tile * room + g) * LANES), least)
                sharing &= (1 << filled) - 1
                gaussian = np.uint64(low + g)
                while sharing:
                    lane = trailing_zeros(sharing)
                    sharing &= sharing - 1
                    share = densities[tile, g, lane] / totals[lane]
                    row = np.uint64(rows[begin + tile * LANES + lane])
                    if len(table):
                        for e in range(np.uint64(table.shape[1])):
                            expected[row, e] += share * table[gaussian, e]
                        continue
                    counts[gaussian] += share
                    for d in range(np.uint64(dimension)):
                        x = np.float64(measured[row, d])
                        sums[gaussian, d] += share * x
                        squares[gaussian, d] += share * x * x
    return log_likelihood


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
    rows, apart = np.empty(len(frames), np.int64), height * stride
    for start, length, owner in spans:
        for begin in range(start, start + length, len(frames)):
            width = 0
            for row in range(begin, min(begin + len(frames), start + length)):
                if weights[row].any():
                    frames[width, :dimension], frames[width, dimension] = values[row], 1.0
                    rows[width] = row * count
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
                            at, own = t * stride, rows[t] + i
                            x = lanes.multiply(broadcast(frames, at + j), load(frames, at + k))
                            t0 = multiply_add(x, broadcast(weights, own), t0)
                            t1 = multiply_add(x, broadcast(weights, own + 1), t1)
                            t2 = multiply_add(x, broadcast(weights, own + 2), t2)
                            t3 = multiply_add(x, broadcast(weights, own + 3), t3)
                            t4 = multiply_add(x, broadcast(weights, own + 4), t4)
                            t5 = multiply_add(x, broadcast(weights, own + 5), t5)
                            t6 = multiply_add(x, broadcast(weights, own + 6), t6)
                            t7 = multiply_add(x, broadcast(weights, own + 7), t7)
                        at = (owner * count + i) * apart + (j - first_row) * stride + k
                        for total in (t0, t1, t2, t3, t4, t5, t6, t7):
                            lanes.add_to_doubles(out, at, total)
                            at += apart
