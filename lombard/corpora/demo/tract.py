"""The sample-by-sample parts of the synthesiser: glottis, resonators and level control.

Controls hold one value for each frame of `HOP` samples.
"""

import math

import numpy as np
from numba import njit

SAMPLING_RATE = 16000
HOP = 40


@njit(cache=True, nogil=True)
def glottal_source(pitch: np.ndarray, open_quotient: float, corner: np.ndarray) -> np.ndarray:
    """The derivative of a flow that follows x^2 - x^3 while the glottis is open, low-passed."""
    source = np.empty(len(pitch) * HOP)
    phase = smoothed = previous_flow = 0.0
    for frame in range(len(pitch)):
        step = pitch[frame] / SAMPLING_RATE
        memory = math.exp(-2 * math.pi * corner[frame] / SAMPLING_RATE)
        for sample in range(frame * HOP, (frame + 1) * HOP):
            phase += step
            if phase >= 1:
                phase -= 1
            x = min(phase / open_quotient, 1.0)
            # Differencing the flow aliases far less than sampling its abrupt derivative.
            flow = x * x * (1 - x)
            smoothed = memory * smoothed + (1 - memory) * (flow - previous_flow) / step
            previous_flow = flow
            source[sample] = smoothed
    return source


@njit(cache=True, nogil=True)
def resonate(source: np.ndarray, frequencies: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """Filter by a cascade of two-pole resonators, (frames, resonators), of gain 1 at 0 Hz."""
    frames, count = frequencies.shape
    output = np.empty_like(source)
    first, second = np.empty(count), np.empty(count)
    last, before_last = np.zeros(count), np.zeros(count)
    for frame in range(frames):
        for k in range(count):
            radius = math.exp(-math.pi * bandwidths[frame, k] / SAMPLING_RATE)
            first[k] = 2 * radius * math.cos(2 * math.pi * frequencies[frame, k] / SAMPLING_RATE)
            second[k] = -radius * radius
        for sample in range(frame * HOP, (frame + 1) * HOP):
            value = source[sample]
            for k in range(count):
                gain = 1 - first[k] - second[k]
                value = gain * value + (first[k] * last[k] + second[k] * before_last[k])
                before_last[k] = last[k]
                last[k] = value
            output[sample] = value
    return output


@njit(cache=True, nogil=True)
def amplify(signal: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Multiply by a gain that moves in a straight line to each frame's value."""
    output = np.empty_like(signal)
    for frame in range(len(gains)):
        start = gains[max(frame - 1, 0)]
        slope = (gains[frame] - start) / HOP
        for offset in range(HOP):
            output[frame * HOP + offset] = signal[frame * HOP + offset] * (start + slope * offset)
    return output
