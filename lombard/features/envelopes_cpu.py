"""The ratemap's time loop on a CPU: an utterance to a thread, and a channel to a vector lane."""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor
from torch.nn.functional import pad

from lombard.compiling import INNER, Array, compiled
from lombard.features.gammatone import FilterBank
from lombard.lanes import LANES, load, multiply, multiply_add, splat, square_root, store
from lombard.threads import match_numba_threads

# Keeps the state from decaying into denormal numbers, which are slow, through digital silence.
_OFFSET = np.float32(1e-11)


def log_envelopes(
    bank: FilterBank, real: Tensor, imaginary: Tensor, frame_lengths: Tensor
) -> Tensor:
    """Frames (B, F, channels) of analytic signals given as two parts (B, T); zero past the ends."""
    (count, width), channels = real.shape, bank.coefficients.shape[1]
    coefficients = pad(bank.coefficients, (0, -channels % LANES))
    frames = torch.ones(count, width // bank.hop, coefficients.shape[1])
    match_numba_threads()
    _envelopes(
        coefficients.numpy(),
        real.numpy(),
        imaginary.numpy(),
        frame_lengths.clamp(max=frames.shape[1]).numpy(),
        bank.hop,
        np.float32(bank.uptake),
        frames.numpy(),
    )
    return frames[..., :channels].clamp_(min=bank.floor).log_()


@compiled(parallel=True)
def _envelopes(
    coefficients: Array,
    real: Array,
    imaginary: Array,
    frame_lengths: Array,
    hop: int,
    uptake: np.float32,
    frames: Array,
) -> None:
    for row in prange(len(frames)):
        own_frames = frames[row, : frame_lengths[row]]
        for first in range(0, frames.shape[2], LANES):
            _group(coefficients, first, real[row], imaginary[row], hop, uptake, own_frames)


@compiled(**INNER)
def _group(
    coefficients: Array,
    first: int,
    real: Array,
    imaginary: Array,
    hop: int,
    uptake: np.float32,
    frames: Array,
) -> None:
    """The channels from `first` on, as many as there are lanes. All state stays in registers."""
    width, level = frames.shape[1], splat(0.0)
    gain, poles = load(coefficients, first), _pair(coefficients, width + first, width)
    zeros = (
        _pair(coefficients, 3 * width + first, width),
        _pair(coefficients, 5 * width + first, width),
        _pair(coefficients, 7 * width + first, width),
    )
    real_state = imaginary_state = (level, level, level, level, level, level, level, level)
    for frame in range(len(frames)):
        for time in range(np.uint64(frame * hop), np.uint64((frame + 1) * hop)):
            x, y = splat(real[time] + _OFFSET), splat(imaginary[time] + _OFFSET)
            x, real_state = _filter(multiply(gain, x), real_state, poles, zeros)
            y, imaginary_state = _filter(multiply(gain, y), imaginary_state, poles, zeros)
            taken = multiply(splat(uptake), square_root(multiply_add(x, x, multiply(y, y))))
            level = multiply_add(splat(np.float32(1) - uptake), level, taken)
        store(frames, frame * width + first, level)


@njit(inline="always")
def _pair(coefficients: Array, index: int, width: int) -> tuple[Any, Any]:
    return load(coefficients, index), load(coefficients, index + width)


@njit(inline="always")
def _filter(value: Any, state: Any, poles: Any, zeros: Any) -> tuple[Any, Any]:
    """One sample through the four sections, in direct form II: the output and the next state."""
    first = _with_taps(value, poles, state[0], state[1])
    second = _with_taps(_with_taps(first, zeros[0], state[0], state[1]), poles, state[2], state[3])
    third = _with_taps(_with_taps(second, zeros[1], state[2], state[3]), poles, state[4], state[5])
    fourth = _with_taps(_with_taps(third, zeros[2], state[4], state[5]), poles, state[6], state[7])
    return state[6], (first, state[0], second, state[2], third, state[4], fourth, state[6])


@njit(inline="always")
def _with_taps(value: Any, taps: Any, last: Any, before: Any) -> Any:
    return multiply_add(taps[0], last, multiply_add(taps[1], before, value))
