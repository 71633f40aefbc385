"""Sharing aligned frames among their states' Gaussians: a state to a thread."""

import numpy as np
import torch
from numba import njit, prange
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor
from torch.nn.functional import pad

from lombard import lanes
from lombard.compiling import INNER, Array, compiled
from lombard.lanes import LANES, load, multiply_add, splat, store
from lombard.models.gmm.cpu.densities import (
    SPAN,
    TOGETHER,
    Model,
    Scratch,
    gather,
    log_densities,
    mix,
    model_arrays,
    new_scratch,
)
from lombard.models.gmm.kernels import SMALLEST_POSTERIOR, Moments
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.threads import match_numba_threads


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
    work = counts * (mixtures.sizes.numpy() + 2 * TOGETHER)
    tensors = (values, groups.rows, groups.counts.cumsum(0), measured, *moments, table, expected)
    arrays = (tensor.numpy() for tensor in tensors)
    owners = _deal(work, np.argsort(-work), np.zeros(threads, np.int64), np.empty_like(work))
    _posteriors(model_arrays(mixtures), owners, threads, *arrays)


@compiled()
def _deal(work: Array, largest_first: Array, loads: Array, owners: Array) -> Array:
    """Give each piece of work in turn to the thread that has least."""
    for piece in largest_first:
        least = 0
        for thread in range(len(loads)):
            least = thread if loads[thread] < loads[least] else least
        owners[piece], loads[least] = least, loads[least] + work[piece]
    return owners


@compiled(parallel=True)
def _posteriors(
    model: Model,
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
        scratch = new_scratch(model)
        for state in range(len(owners)):
            if owners[state] == thread:
                own = rows[ends[state - 1] if state else 0 : ends[state]]
                log_likelihoods[state] += _state_posteriors(
                    model, scratch, state, values, own, measured,
                    counts, sums, squares, table, expected,
                )  # fmt: skip


@compiled(**INNER)
def _state_posteriors(
    model: Model,
    scratch: Scratch,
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
    for begin in range(0, len(rows), SPAN):
        width = min(SPAN, len(rows) - begin)
        tiles = (width + LANES - 1) // LANES
        for position in range(SPAN):
            starts[position] = rows[begin + min(position, width - 1)] * dimension
        gather(values, starts, tiles, frames)
        log_densities(model, scratch, size, tiles, values, rows[begin + SPAN : begin + 2 * SPAN])
        sharing[:size] = 0
        for tile in range(tiles):
            filled, first = min(LANES, width - tile * LANES), tile * LANES
            log_total, total = mix(densities, tile * room, size)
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
                bit = np.uint64(trailing_zeros(remaining))
                remaining &= remaining - 1
                share = densities[bit // np.uint64(LANES), np.uint64(g), bit % np.uint64(LANES)]
                if len(table):
                    _add_scaled(expected, rows[begin + np.int64(bit)], table, low + g, share)
                    continue
                sharers[np.uint64(count)], weights[np.uint64(count)] = starts[bit], share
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
