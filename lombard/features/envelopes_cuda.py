"""The ratemap's time loop on a GPU: a warp to a stretch of an utterance, a thread to a channel."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from lombard.features.gammatone import FilterBank

LANES = 32
# A stretch starts from rest `memory` frames early. Longer ones repeat less, and fill fewer warps.
_STRETCH_PER_MEMORY = 3


def log_envelopes(
    bank: FilterBank, real: Tensor, imaginary: Tensor, frame_lengths: Tensor
) -> Tensor:
    """Frames (B, F, channels) of analytic signals given as two parts (B, T); zero past the ends."""
    (count, width), channels = real.shape, bank.coefficients.shape[1]
    frames = torch.zeros(count, width // bank.hop, channels, device=real.device)
    stretch = _STRETCH_PER_MEMORY * bank.memory
    grid = count, triton.cdiv(frames.shape[1], stretch), triton.cdiv(channels, LANES)
    with torch.cuda.device_of(real):
        envelope_kernel[grid](
            bank.coefficients,
            real,
            imaginary,
            frame_lengths.clamp(max=frames.shape[1]),
            frames,
            real.stride(0),
            imaginary.stride(0),
            frames.stride(0),
            stretch,
            bank.memory,
            bank.uptake,
            bank.floor,
            channels=channels,
            hop=bank.hop,
            lanes=LANES,
            num_warps=1,
        )
    return frames


@triton.jit(do_not_specialize=["real_stride", "imaginary_stride", "frames_stride"])
def envelope_kernel(
    coefficients: tl.tensor,
    real: tl.tensor,
    imaginary: tl.tensor,
    frame_lengths: tl.tensor,
    frames: tl.tensor,
    real_stride: int,
    imaginary_stride: int,
    frames_stride: int,
    stretch: int,
    memory: int,
    uptake: float,
    floor: float,
    channels: tl.constexpr,
    hop: tl.constexpr,
    lanes: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    first = tl.program_id(1).to(tl.int64) * stretch
    end = tl.minimum(first + stretch, tl.load(frame_lengths + row))
    channel = tl.program_id(2) * lanes + tl.arange(0, lanes)
    column = coefficients + tl.minimum(channel, channels - 1)
    gain = tl.load(column)
    poles = tl.load(column + channels), tl.load(column + 2 * channels)
    zeros = (
        (tl.load(column + 3 * channels), tl.load(column + 4 * channels)),
        (tl.load(column + 5 * channels), tl.load(column + 6 * channels)),
        (tl.load(column + 7 * channels), tl.load(column + 8 * channels)),
    )
    level = tl.zeros([lanes], tl.float32)
    real_state = level, level, level, level, level, level, level, level
    imaginary_state = real_state
    frame = tl.where(first < end, tl.maximum(first - memory, 0), end)
    while frame < end:
        real_frame = real + row * real_stride + frame * hop
        imaginary_frame = imaginary + row * imaginary_stride + frame * hop
        # Unrolling lets the loads of later samples overlap the arithmetic of earlier ones.
        for time in tl.range(hop, loop_unroll_factor=16):
            x, real_state = _filter(gain * tl.load(real_frame + time), real_state, poles, zeros)
            y, imaginary_state = _filter(
                gain * tl.load(imaginary_frame + time), imaginary_state, poles, zeros
            )
            level = (1 - uptake) * level + uptake * tl.sqrt(x * x + y * y)
        tl.store(
            frames + row * frames_stride + frame * channels + channel,
            tl.log(tl.maximum(level, floor, propagate_nan=tl.PropagateNan.ALL)),
            mask=(channel < channels) & (frame >= first),
        )
        frame += 1


@triton.jit
def _filter(value: tl.tensor, state: tl.tuple, poles: tl.tuple, zeros: tl.tuple) -> tl.tuple:
    """One sample through the four sections, in direct form II: the output and the next state."""
    first, value = _section(value, state[0], state[1], poles, zeros[0])
    second, value = _section(value, state[2], state[3], poles, zeros[1])
    third, value = _section(value, state[4], state[5], poles, zeros[2])
    fourth = value + poles[1] * state[7] + poles[0] * state[6]
    return state[6], (first, state[0], second, state[2], third, state[4], fourth, state[6])


@triton.jit
def _section(
    value: tl.tensor, last: tl.tensor, before: tl.tensor, poles: tl.tuple, zeros: tl.tuple
) -> tl.tuple:
    now = value + poles[1] * before + poles[0] * last
    return now, now + zeros[0] * last + zeros[1] * before
