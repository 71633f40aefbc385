"""Gaussians on a GPU, in Triton: tiles of frames times tiles of one state's Gaussians.

Distances are matrix products, taken about the state's first mean so that a large offset costs no
precision, and in three passes of TF32, which are as exact as float32. Sums over many frames are
added in float64, where the order of the additions hardly shows.
"""

import math
from typing import TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor

from lombard.models.gmm.kernels import SMALLEST_POSTERIOR, Moments
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.scoring import Windows

Pointer: TypeAlias = tl.tensor
Block: TypeAlias = tl.tensor

FRAMES = tl.constexpr(64)  # in a tile
GAUSSIANS = tl.constexpr(16)
DEPTH = tl.constexpr(32)  # Dimensions in one product.
TILES = tl.constexpr(4)  # Tiles of frames that one program adds up before it writes.
PRECISION = tl.constexpr("tf32x3")
SMALLEST = tl.constexpr(SMALLEST_POSTERIOR)
INFINITY = tl.constexpr(math.inf)


def score_windows(mixtures: Mixtures, values: Tensor, windows: Windows, frames: int) -> Tensor:
    count, columns = windows.states.shape
    tables = (windows.starts, windows.states, windows.begins, windows.ends)
    scores = values.new_full((count, frames, columns), -math.inf)
    with torch.cuda.device_of(values):
        score[(count * columns,)](
            *_model(mixtures), values, *(tensor.contiguous() for tensor in tables), scores,
            frames, columns, SIZE=values.shape[1],
        )  # fmt: skip
    return scores


def add_moments(
    moments: Moments, mixtures: Mixtures, values: Tensor, groups: Groups, measured: Tensor
) -> None:
    pieces, size = groups.pieces(FRAMES.value * TILES.value), values.shape[1]
    totals = _log_likelihoods(mixtures, values, groups, moments.log_likelihoods)
    with torch.cuda.device_of(values):
        accumulate[(len(pieces),)](
            *_model(mixtures), values, groups.rows, pieces, totals, measured, *moments[:3],
            SIZE=size, WIDTH=_width(size),
        )  # fmt: skip


def expect(table: Tensor, mixtures: Mixtures, values: Tensor, groups: Groups) -> Tensor:
    pieces, entries = groups.pieces(FRAMES.value), table.shape[1]
    expected = values.new_zeros(len(values), entries)
    unused = values.new_zeros(len(mixtures.sizes), dtype=torch.float64)
    totals = _log_likelihoods(mixtures, values, groups, unused)
    with torch.cuda.device_of(values):
        average[(len(pieces),)](
            *_model(mixtures), values, groups.rows, pieces, totals, table, expected,
            SIZE=values.shape[1], ENTRIES=entries, WIDTH=_width(entries),
        )  # fmt: skip
    return expected


def weighted_scatter(
    values: Tensor, weights: Tensor, spans: Tensor, num_owners: int, first_row: int
) -> Tensor:
    size, count = values.shape[1], weights.shape[1]
    shape = (num_owners, count, size + 1 - first_row, size + 1)
    out = values.new_zeros(shape, dtype=torch.float64)
    with torch.cuda.device_of(values):
        scatter[(len(spans), shape[2])](
            values, weights.contiguous(), spans.to(values.device, non_blocking=True), out,
            SIZE=size, COUNT=count, FIRST_ROW=first_row,
            WIDTH=_width(size + 1), HEIGHT=_width(count),
        )  # fmt: skip
    return out


def _model(mixtures: Mixtures) -> tuple[Tensor, ...]:
    tensors = (mixtures.means, mixtures.scales, mixtures.peaks, mixtures.offsets)
    return tuple(tensor.contiguous() for tensor in tensors)


def _width(size: int) -> int:
    return max(triton.next_power_of_2(size), 16)


def _log_likelihoods(mixtures: Mixtures, values: Tensor, groups: Groups, sums: Tensor) -> Tensor:
    """Of each of the grouped rows under its state. They are also added to the states' `sums`."""
    pieces, totals = groups.pieces(FRAMES.value), values.new_empty(len(groups.rows))
    with torch.cuda.device_of(values):
        score_groups[(len(pieces),)](
            *_model(mixtures), values, groups.rows, pieces, totals, sums, SIZE=values.shape[1]
        )
    return totals


@triton.jit
def _log_densities(
    model: tl.tuple, state: Block, first: Block, frames: Block, present: Block, SIZE: tl.constexpr
) -> Block:
    """(FRAMES, GAUSSIANS) for the state's Gaussians from `first` on; -inf past its last.

    `frames` points to each row.
    """
    means, scales, peaks, offsets = model
    gaussian = first + tl.arange(0, GAUSSIANS)
    exists = gaussian < tl.load(offsets + state + 1)
    origin = means + tl.load(offsets + state) * SIZE
    distance = tl.zeros((FRAMES, GAUSSIANS), tl.float32)
    peak = tl.load(peaks + gaussian, exists, -INFINITY)
    for start in tl.static_range(0, SIZE, DEPTH):
        d = start + tl.arange(0, DEPTH)
        centre = tl.load(origin + d, d < SIZE, 0.0)
        x = tl.load(frames[:, None] + d[None, :], present[:, None] & (d < SIZE)[None, :], 0.0)
        x = tl.where(present[:, None], x - centre[None, :], 0.0)
        cell, held = gaussian[None, :] * SIZE + d[:, None], exists[None, :] & (d < SIZE)[:, None]
        mean = tl.load(means + cell, held, 0.0) - centre[:, None]
        scale = tl.load(scales + cell, held, 0.0)
        precision = scale * scale
        distance = tl.dot(x * x, precision, distance, input_precision=PRECISION)
        distance = tl.dot(x, -2 * mean * precision, distance, input_precision=PRECISION)
        peak -= tl.sum(mean * mean * precision, 0)
    return peak[None, :] - distance


@triton.jit
def _log_likelihood(
    model: tl.tuple, state: Block, frames: Block, present: Block, SIZE: tl.constexpr
) -> Block:
    best, total = tl.full((FRAMES,), -INFINITY, tl.float32), tl.zeros((FRAMES,), tl.float32)
    first, end = tl.load(model[3] + state), tl.load(model[3] + state + 1)
    while first < end:
        densities = _log_densities(model, state, first, frames, present, SIZE)
        higher = tl.maximum(best, tl.max(densities, 1))
        total = total * tl.exp(best - higher) + tl.sum(tl.exp(densities - higher[:, None]), 1)
        best = higher
        first += GAUSSIANS
    return best + tl.log(total)


@triton.jit
def _posteriors(
    model: tl.tuple, state: Block, first: Block, grouped: tl.tuple, place: Block, SIZE: tl.constexpr
) -> tuple:
    """Of the grouped rows from `place` on: their shares (FRAMES, GAUSSIANS), rows, and presence."""
    values, rows, totals, end = grouped
    index = place + tl.arange(0, FRAMES)
    present = index < end
    row = tl.load(rows + index, present, 0)
    densities = _log_densities(model, state, first, values + row * SIZE, present, SIZE)
    shares = tl.exp(densities - tl.load(totals + index, present, INFINITY)[:, None])
    return tl.where(shares > SMALLEST, shares, 0.0), row, present


@triton.jit
def _piece(pieces: Pointer) -> tuple:
    own = pieces + 3 * tl.program_id(0).to(tl.int64)
    return tl.load(own), tl.load(own + 1), tl.load(own + 2)


@triton.jit(do_not_specialize=["frames", "columns"])
def score(
    means: Pointer, scales: Pointer, peaks: Pointer, offsets: Pointer, values: Pointer,
    starts: Pointer, states: Pointer, begins: Pointer, ends: Pointer, scores: Pointer,
    frames: Block, columns: Block, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """A program scores one column of one utterance, over its window."""
    cell = tl.program_id(0).to(tl.int64)
    b, model = cell // columns, (means, scales, peaks, offsets)
    state, begin, end = tl.load(states + cell), tl.load(begins + cell), tl.load(ends + cell)
    while begin < end:
        t = begin + tl.arange(0, FRAMES)
        own = values + (tl.load(starts + b) + t) * SIZE
        totals = _log_likelihood(model, state, own, t < end, SIZE)
        tl.store(scores + (b * frames + t) * columns + cell % columns, totals, t < end)
        begin += FRAMES


@triton.jit
def score_groups(
    means: Pointer, scales: Pointer, peaks: Pointer, offsets: Pointer, values: Pointer,
    rows: Pointer, pieces: Pointer, totals: Pointer, sums: Pointer, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    state, begin, end = _piece(pieces)
    index = begin + tl.arange(0, FRAMES)
    own = values + tl.load(rows + index, index < end, 0) * SIZE
    total = _log_likelihood((means, scales, peaks, offsets), state, own, index < end, SIZE)
    tl.store(totals + index, total, index < end)
    tl.atomic_add(sums + state, tl.sum(tl.where(index < end, total, 0.0).to(tl.float64), 0))


@triton.jit
def accumulate(
    means: Pointer, scales: Pointer, peaks: Pointer, offsets: Pointer, values: Pointer,
    rows: Pointer, pieces: Pointer, totals: Pointer, measured: Pointer,
    counts: Pointer, sums: Pointer, squares: Pointer, SIZE: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """A program adds a piece of one state's frames to the moments of its Gaussians."""
    state, begin, end = _piece(pieces)
    model, grouped = (means, scales, peaks, offsets), (values, rows, totals, end)
    first, last = tl.load(offsets + state), tl.load(offsets + state + 1)
    d = tl.arange(0, WIDTH)[None, :]
    # The float32 sums are taken about one of the frames, and moved back in float64.
    centre = tl.load(measured + tl.load(rows + begin) * SIZE + d, d < SIZE, 0.0)
    while first < last:
        count = tl.zeros((GAUSSIANS,), tl.float32)
        linear = tl.zeros((GAUSSIANS, WIDTH), tl.float32)
        square = tl.zeros((GAUSSIANS, WIDTH), tl.float32)
        place = begin
        while place < end:
            shares, row, present = _posteriors(model, state, first, grouped, place, SIZE)
            x = tl.load(measured + row[:, None] * SIZE + d, present[:, None] & (d < SIZE), 0.0)
            x -= centre
            count += tl.sum(shares, 0)
            linear = tl.dot(tl.trans(shares), x, linear, input_precision=PRECISION)
            square = tl.dot(tl.trans(shares), x * x, square, input_precision=PRECISION)
            place += FRAMES
        gaussian = first + tl.arange(0, GAUSSIANS)
        used = (gaussian < last) & (count > 0)
        n, c, total = count.to(tl.float64), centre.to(tl.float64), linear.to(tl.float64)
        cell, held = gaussian[:, None] * SIZE + d, used[:, None] & (d < SIZE)
        tl.atomic_add(counts + gaussian, n, used, sem="relaxed")
        tl.atomic_add(sums + cell, total + n[:, None] * c, held, sem="relaxed")
        moved = square.to(tl.float64) + c * (2 * total + n[:, None] * c)
        tl.atomic_add(squares + cell, moved, held, sem="relaxed")
        first += GAUSSIANS


@triton.jit
def average(
    means: Pointer, scales: Pointer, peaks: Pointer, offsets: Pointer, values: Pointer,
    rows: Pointer, pieces: Pointer, totals: Pointer, table: Pointer, expected: Pointer,
    SIZE: tl.constexpr, ENTRIES: tl.constexpr, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    state, begin, end = _piece(pieces)
    model, grouped = (means, scales, peaks, offsets), (values, rows, totals, end)
    first, last = tl.load(offsets + state), tl.load(offsets + state + 1)
    e, mean = tl.arange(0, WIDTH)[None, :], tl.zeros((FRAMES, WIDTH), tl.float32)
    while first < last:
        shares = _posteriors(model, state, first, grouped, begin, SIZE)[0]
        gaussian = first + tl.arange(0, GAUSSIANS)[:, None]
        entries = tl.load(table + gaussian * ENTRIES + e, (gaussian < last) & (e < ENTRIES), 0.0)
        mean = tl.dot(shares, entries, mean, input_precision=PRECISION)
        first += GAUSSIANS
    index = begin + tl.arange(0, FRAMES)[:, None]
    row = tl.load(rows + index, index < end, 0)
    tl.store(expected + row * ENTRIES + e, mean, (index < end) & (e < ENTRIES))


@triton.jit
def scatter(
    values: Pointer, weights: Pointer, spans: Pointer, out: Pointer,
    SIZE: tl.constexpr, COUNT: tl.constexpr, FIRST_ROW: tl.constexpr,
    WIDTH: tl.constexpr, HEIGHT: tl.constexpr,
) -> None:  # fmt: skip
    """Program (u, j) adds utterance u to row FIRST_ROW + j of each of its owner's matrices."""
    begin, length, owner = _piece(spans)
    end, j = begin + length, tl.program_id(1) + FIRST_ROW
    i, k = tl.arange(0, HEIGHT)[:, None], tl.arange(0, WIDTH)[None, :]
    total = tl.zeros((HEIGHT, WIDTH), tl.float32)
    while begin < end:
        t = begin + tl.arange(0, FRAMES)
        # What is not loaded is 1, which is the frame's last entry. An absent frame has no weight.
        x = tl.load(values + t[:, None] * SIZE + k, (t < end)[:, None] & (k < SIZE), 1.0)
        factor = tl.load(values + t * SIZE + j, (t < end) & (j < SIZE), 1.0)
        weight = tl.load(weights + t[None, :] * COUNT + i, (t < end)[None, :] & (i < COUNT), 0.0)
        total = tl.dot(weight * factor[None, :], x, total, input_precision=PRECISION)
        begin += FRAMES
    row = (owner * COUNT + i) * (SIZE + 1 - FIRST_ROW) + j - FIRST_ROW
    tl.atomic_add(
        out + row * (SIZE + 1) + k, total.to(tl.float64), (i < COUNT) & (k <= j), sem="relaxed"
    )
