"""Log densities of listed Gaussians: a frame to a vector lane, and eight Gaussians at a time."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from lombard import lanes
from lombard.compiling import INNER, Array, compiled
from lombard.lanes import LANES, broadcast, load, multiply_add, splat, store
from lombard.models.gmm.mixtures import Mixtures

TOGETHER = 8
SPAN = 64  # Frames that are scored while a Gaussian is in the nearest cache: the bits of a mask.
_LISTED = 256  # Gaussians whose densities are held at once, unless one state has more.


class Model(NamedTuple):
    means: Array
    scales: Array
    peaks: Array
    offsets: Array
    listed: int  # The room that `Scratch` needs.


class Scratch(NamedTuple):
    gaussians: Array  # The Gaussians to score.
    starts: Array  # (SPAN,): the flat index of each frame to score
    frames: Array  # (tiles, D, LANES)
    densities: Array  # (tiles, listed, LANES)
    totals: Array  # (LANES,)
    sharing: Array  # For each Gaussian, a bit for each frame in which it has a share.
    sharers: Array  # (SPAN,): the `starts` of one Gaussian's frames
    weights: Array  # (SPAN,): its shares in them


def model_arrays(mixtures: Mixtures) -> Model:
    tensors = (mixtures.means, mixtures.scales, mixtures.peaks, mixtures.offsets)
    means, scales, peaks, offsets = (tensor.contiguous().numpy() for tensor in tensors)
    return Model(means, scales, peaks, offsets, max(_LISTED, int(mixtures.sizes.max())))


@compiled()
def new_scratch(model: Model) -> Scratch:
    room, tiles, dimension = model.listed + TOGETHER, SPAN // LANES, model.means.shape[1]
    return Scratch(
        np.zeros(room, np.int64),
        np.zeros(SPAN, np.int64),
        aligned(tiles * dimension * LANES).reshape(tiles, dimension, LANES),
        aligned(tiles * room * LANES).reshape(tiles, room, LANES),
        aligned(LANES),
        np.zeros(room, np.int64),
        np.zeros(SPAN, np.int64),
        np.zeros(SPAN),
    )


@compiled()
def aligned(size: int) -> Array:
    """Zeros, of which no vector straddles two cache lines."""
    zeros = np.zeros(size + LANES, np.float32)
    first = LANES - np.int64(zeros.ctypes.data // 4) % LANES
    return zeros[first : first + size]


@compiled(**INNER)
def gather(values: Array, starts: Array, tiles: int, frames: Array) -> None:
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


@compiled(**INNER)
def log_densities(
    model: Model, scratch: Scratch, count: int, tiles: int, values: Array, coming: Array
) -> None:
    """Score the first `count` listed Gaussians on the first `tiles` tiles of frames.

    Meanwhile the `coming` rows of `values` are fetched, or else the next Gaussians.
    """
    means, scales, peaks = model.means, model.scales, model.peaks
    listed, frames, out = scratch.gaussians, scratch.frames, scratch.densities
    size, fetched, unseen = means.shape[1], 0, 0 if len(coming) else count
    at_a_time = len(coming) * TOGETHER // max(count * tiles, 1) + 1
    for first in range(0, count, TOGETHER):
        g0, g1, g2, g3 = listed[first], listed[first + 1], listed[first + 2], listed[first + 3]
        g4, g5, g6, g7 = listed[first + 4], listed[first + 5], listed[first + 6], listed[first + 7]
        for tile in range(tiles):
            for row in range(fetched, min(fetched + at_a_time, len(coming))):
                for d in range(0, size + LANES - 1, LANES):
                    lanes.prefetch(values, coming[np.uint64(row)] * size + min(d, size - 1))
            fetched += at_a_time
            for soon in range(first + TOGETHER + tile, min(first + 2 * TOGETHER, unseen), tiles):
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
def mix(densities: Array, first: int, count: int) -> tuple[Any, Any]:
    """The log of the sum of `count` densities. They become relative to the best: their sum too."""
    best, total = load(densities, first * LANES), splat(0.0)
    for g in range(first + 1, first + count):
        best = lanes.maximum(best, load(densities, g * LANES))
    for g in range(first, first + count):
        relative = lanes.exp(lanes.subtract(load(densities, g * LANES), best))
        store(densities, g * LANES, relative)
        total = lanes.add(total, relative)
    return lanes.add(best, lanes.log(total)), total
