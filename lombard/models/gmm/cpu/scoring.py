"""The scores that a search reads: an utterance to a thread."""

import numpy as np
from numba import prange
from torch import Tensor

from lombard.compiling import INNER, Array, compiled
from lombard.lanes import LANES, store
from lombard.models.gmm.cpu.densities import (
    SPAN,
    Model,
    Scratch,
    gather,
    log_densities,
    mix,
    model_arrays,
    new_scratch,
)
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.scoring import Windows
from lombard.threads import match_numba_threads


def score_windows(mixtures: Mixtures, values: Tensor, windows: Windows, frames: int) -> Tensor:
    scores = values.new_empty(len(windows.starts), frames, windows.states.shape[1])
    arrays = (tensor.contiguous().numpy() for tensor in windows)
    _score(model_arrays(mixtures), values.numpy(), *arrays, match_numba_threads(), scores.numpy())
    return scores


@compiled(parallel=True)
def _score(
    model: Model,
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
        scratch = new_scratch(model)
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


@compiled()
def _score_utterance(
    model: Model,
    scratch: Scratch,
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
    twins, times = np.empty(len(runs), np.int64), np.empty(len(scores), np.int64)
    for first in range(len(runs)):
        if runs[first, 2] != first:
            continue
        wanted[:], count, length = False, 0, 0
        for run in range(first, len(runs)):
            if runs[run, 2] == first:
                twins[count], count = runs[run, 0], count + 1
                wanted[begins[runs[run, 0]] : ends[runs[run, 0]]] = True
        for time in range(np.uint64(len(wanted))):
            times[length] = time
            length += wanted[time]
        own = states[runs[first, 0] : runs[first, 1]]
        _score_run(model, scratch, values, own, times[:length], twins[:count], begins, ends, scores)


@compiled()
def _runs(model: Model, states: Array, slots: Array) -> Array:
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


@compiled(**INNER)
def _score_run(
    model: Model,
    scratch: Scratch,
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
    for begin in range(0, len(times), SPAN):
        width = min(SPAN, len(times) - begin)
        tiles = (width + LANES - 1) // LANES
        for position in range(tiles * LANES):
            starts[position] = times[begin + min(position, width - 1)] * values.shape[1]
        gather(values, starts, tiles, frames)
        log_densities(model, scratch, count, tiles, values, starts[:0])
        for tile in range(tiles):
            at = tile * room
            # Each state's total takes the place of a density that has been used.
            for place in range(len(states)):
                size = offsets[states[place] + 1] - offsets[states[place]]
                log_total, _ = mix(densities, at, size)
                store(densities, (tile * room + place) * LANES, log_total)
                at += size
            for lane in range(np.uint64(min(LANES, width - tile * LANES))):
                time = times[begin + tile * LANES + np.int64(lane)]
                for column in twins:
                    if begins[column] <= time < ends[column]:
                        for step in range(np.uint64(len(states))):
                            total = densities[np.uint64(tile), step, lane]
                            scores[np.uint64(time), np.uint64(column) + step] = total
