"""The energy decay curve of a response that ends in noise."""

from dataclasses import dataclass

import numpy as np

from lombard.units import Decibels, Seconds

_ONSET: Decibels = 20.0  # A response starts where it first comes this near to its peak.
_FIRST_BLOCK: Seconds = 0.01
_BLOCKS_PER_10_DB = 5
_NOISE_SHARE = 0.1  # At least this much of the end is taken for noise.
_CLEAR_OF_NOISE: Decibels = 10.0
_LATE_RANGE: Decibels = 20.0
_ITERATIONS = 8
# After a fall of 15 dB, a plateau lasts twice as long as that took, and hardly falls.
_FALL, _FLAT = 15.0, 1.5
_SHORTEST_PLATEAU: Seconds = 0.3


@dataclass(frozen=True, eq=False)
class Decay:
    """`remaining[n]` is the energy from n samples after the onset on, until noise takes over."""

    remaining: np.ndarray
    sampling_rate: int
    onset: int
    floor: Decibels  # How far the curve falls before it meets the noise or the end.
    slope: float  # Of the late decay, in dB a second; 0 if none was found.

    @property
    def levels(self) -> np.ndarray:
        return _decibels(self.remaining / self.remaining[0])

    def time(self, start: Decibels, end: Decibels) -> Seconds | None:
        """The time for 60 dB at the slope fitted between two depths, if the curve has them."""
        (inside,) = np.nonzero((self.levels <= -start) & (self.levels >= -end))
        if len(inside) < 0.001 * self.sampling_rate or self.levels.min() > -end:
            return None
        slope = np.polyfit(inside, self.levels[inside], 1)[0] * self.sampling_rate
        return float(-60 / slope) if slope < 0 else None

    def energy_after(self, time: Seconds) -> float:
        """Past the end of the curve, the late decay is taken to go on."""
        sample = round(time * self.sampling_rate)
        beyond = max(sample - len(self.remaining) + 1, 0)
        fall = self.slope * beyond / self.sampling_rate
        return float(self.remaining[sample - beyond] * 10 ** (fall / 10))


def energy_decay(samples: np.ndarray, sampling_rate: int) -> Decay:
    """Schroeder's integral, with the noise found as Lundeby et al. (1995) do.

    The noise's power is subtracted, the integral starts where the decay meets the noise, and the
    energy that the decay would have had after that is added.
    """
    power = np.trim_zeros(samples, "b") ** 2
    onset = int(np.argmax(power >= power.max() * 10 ** (-_ONSET / 10)))
    power = _without_fade(power[onset:], sampling_rate)
    late = _late_decay(power, sampling_rate)
    if late is None:
        return Decay(np.cumsum(power[::-1])[::-1], sampling_rate, onset, 0.0, 0.0)
    noise, crossing, slope, level = late
    tail = 10 ** ((level + slope * crossing) / 10) * 10 / np.log(10) / -slope
    remaining = np.cumsum((power[:crossing] - noise)[::-1])[::-1] + tail
    remaining = np.minimum.accumulate(remaining.clip(tail))
    floor = float(_decibels(remaining[0] / remaining[-1]))
    return Decay(remaining, sampling_rate, onset, floor, slope * sampling_rate)


def _without_fade(power: np.ndarray, rate: int) -> np.ndarray:
    """Cut where the noise was still whole. Once faded, it would pass for a slow decay."""
    block = round(_FIRST_BLOCK * rate)
    levels = _decibels(power[: len(power) // block * block].reshape(-1, block).mean(1))
    last_part = _decibels(power[int((1 - _NOISE_SHARE) * len(power)) :].mean())
    for start in range(2, len(levels)):
        (higher,) = np.nonzero(levels[1:start] > levels[start : start + 5].mean() + _FALL)
        if len(higher):
            half = max(start - higher[-1], round(_SHORTEST_PLATEAU / _FIRST_BLOCK / 2))
            if start + 2 * half <= len(levels):
                first, second = levels[start : start + 2 * half].reshape(2, -1).mean(1)
                if first - second < _FLAT:
                    return (
                        power[: (start + 2 * half) * block] if last_part < second - _FLAT else power
                    )
    return power


def _late_decay(power: np.ndarray, rate: int) -> tuple[float, int, float, float] | None:
    """Noise power, the sample at which the decay meets it, and the decay's line in dB."""
    last_part = int((1 - _NOISE_SHARE) * len(power))
    noise, block, span, found = power[last_part:].mean(), round(_FIRST_BLOCK * rate), np.inf, None
    for _ in range(_ITERATIONS):
        levels = _decibels(power[: len(power) // block * block].reshape(-1, block).mean(1))
        if len(levels) < 3:
            break
        lowest = _decibels(noise) + _CLEAR_OF_NOISE
        first = int(levels.argmax())
        (clear,) = np.nonzero(levels > lowest)
        # A burst of noise long after the decay has met the floor is no part of it.
        (sunk,) = np.nonzero(levels[first:] < lowest - _CLEAR_OF_NOISE / 2)
        clear = clear[clear < first + sunk[0]] if len(sunk) else clear
        first += int(np.argmax(levels[first:] < lowest + span))
        if not len(clear) or clear[-1] - first < 2:
            break
        fitted = np.arange(first, clear[-1] + 1)
        slope, level = np.polyfit((fitted + 0.5) * block, levels[fitted], 1)
        if slope >= 0:
            break
        crossing = int(np.clip((_decibels(noise) - level) / slope, 2, len(power)))
        found = float(noise), crossing, float(slope), float(level)
        block, span = max(round(-10 / slope / _BLOCKS_PER_10_DB), 1), _LATE_RANGE
        noise = power[min(crossing + round(-_CLEAR_OF_NOISE / slope), last_part) :].mean()
    return found


def _decibels(power: np.ndarray | float) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-300))
