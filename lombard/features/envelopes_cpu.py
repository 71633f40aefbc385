"""The ratemap's time loop on a CPU: an utterance to a thread, and a channel to a vector lane."""

import numba
import numpy as np
import torch
from torch import Tensor

from lombard.features.gammatone import FilterBank
from lombard.threads import match_numba_threads

# Channels filtered together. With a constant, the compiler sees that rows do not overlap.
_LANES = 32
# Rows of the one array that holds a group's coefficients and state.
_REAL, _IMAGINARY, _INTEGRATOR, _ROWS = 9, 17, 25, 26
# Keeps the state from decaying into denormal numbers, which are slow, through digital silence.
_OFFSET = np.float32(1e-11)


def log_envelopes(
    bank: FilterBank, real: Tensor, imaginary: Tensor, frame_lengths: Tensor
) -> Tensor:
    """Frames (B, F, channels) of analytic signals given as two parts (B, T); zero past the ends."""
    (count, width), channels = real.shape, bank.coefficients.shape[1]
    frames = torch.ones(count, width // bank.hop, channels)
    match_numba_threads()
    _envelopes(
        bank.coefficients.numpy(),
        real.numpy(),
        imaginary.numpy(),
        frame_lengths.clamp(max=frames.shape[1]).numpy(),
        bank.hop,
        np.float32(bank.uptake),
        frames.numpy(),
    )
    return frames.clamp_(min=bank.floor).log_()


@numba.njit(cache=True, nogil=True, parallel=True)
def _envelopes(
    coefficients: np.ndarray,
    real: np.ndarray,
    imaginary: np.ndarray,
    frame_lengths: np.ndarray,
    hop: int,
    uptake: np.float32,
    frames: np.ndarray,
) -> None:
    for row in numba.prange(len(frames)):
        own_frames = frames[row, : frame_lengths[row]]
        for first in range(0, frames.shape[2], _LANES):
            _group(coefficients, first, real[row], imaginary[row], hop, uptake, own_frames)


@numba.njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _group(
    coefficients: np.ndarray,
    first: int,
    real: np.ndarray,
    imaginary: np.ndarray,
    hop: int,
    uptake: np.float32,
    frames: np.ndarray,
) -> None:
    channels = min(_LANES, frames.shape[1] - first)
    work = np.zeros(_ROWS * _LANES, np.float32)
    for row in range(_REAL):
        for lane in range(channels):
            work[row * _LANES + lane] = coefficients[row, first + lane]
    decay = np.float32(1) - uptake
    for frame in range(len(frames)):
        for time in range(frame * hop, (frame + 1) * hop):
            real_sample, imaginary_sample = real[time] + _OFFSET, imaginary[time] + _OFFSET
            for lane in range(_LANES):
                x = _filter(work, lane, _REAL, real_sample)
                y = _filter(work, lane, _IMAGINARY, imaginary_sample)
                level = _INTEGRATOR * _LANES + lane
                work[level] = decay * work[level] + uptake * np.sqrt(x * x + y * y)
        for lane in range(channels):
            frames[frame, first + lane] = work[_INTEGRATOR * _LANES + lane]


@numba.njit(inline="always")
def _filter(work: np.ndarray, lane: int, state: int, sample: np.float32) -> np.float32:
    """One sample through the four sections, in direct form II."""
    at = state * _LANES + lane
    value = _section(work, lane, at, 3, work[lane] * sample)
    value = _section(work, lane, at + 2 * _LANES, 5, value)
    value = _section(work, lane, at + 4 * _LANES, 7, value)
    return _poles(work, lane, at + 6 * _LANES, value)[1]


@numba.njit(inline="always")
def _section(work: np.ndarray, lane: int, at: int, zeros: int, value: np.float32) -> np.float32:
    now, last, before = _poles(work, lane, at, value)
    return now + work[zeros * _LANES + lane] * last + work[(zeros + 1) * _LANES + lane] * before


@numba.njit(inline="always")
def _poles(
    work: np.ndarray, lane: int, at: int, value: np.float32
) -> tuple[np.float32, np.float32, np.float32]:
    last, before = work[at], work[at + _LANES]
    now = value + work[2 * _LANES + lane] * before + work[_LANES + lane] * last
    work[at], work[at + _LANES] = now, last
    return now, last, before
