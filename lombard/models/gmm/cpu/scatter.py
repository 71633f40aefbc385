"""Weighted sums of outer products, for MLLT and fMLLR: a part of every matrix to a thread."""

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.nn.functional import pad

from lombard import lanes
from lombard.compiling import Array, compiled
from lombard.lanes import LANES, broadcast, load, multiply_add, splat
from lombard.models.gmm.cpu.densities import SPAN, TOGETHER, aligned
from lombard.threads import match_numba_threads


def weighted_scatter(
    values: Tensor, weights: Tensor, spans: Tensor, num_owners: int, first_row: int
) -> Tensor:
    size = values.shape[1] + 1
    spare = -weights.shape[1] % TOGETHER
    weights = pad(weights, (0, spare)) if spare else weights.contiguous()
    shape = (num_owners, weights.shape[1], size - first_row, size + -size % LANES)
    scatter = torch.from_numpy(np.zeros(shape))
    arrays = (values.numpy(), weights.numpy(), spans.numpy())
    _scatter(*arrays, first_row, match_numba_threads(), scatter.numpy())
    return scatter


@compiled(parallel=True)
def _scatter(
    values: Array, weights: Array, spans: Array, first_row: int, threads: int, out: Array
) -> None:
    for thread in prange(threads):
        _scatter_rows(values, weights, spans, first_row, thread, threads, out)


@compiled()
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
    frames = aligned(4 * SPAN * stride).reshape(-1, stride)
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
                    for i in range(0, count, TOGETHER):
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
