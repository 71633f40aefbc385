"""Pitch and durations, changed by pitch-synchronous overlap-add."""

from typing import NamedTuple

import numpy as np
import parselmouth
from parselmouth.praat import call

from lombard.acoustics.effort.profile import Change
from lombard.compiling import Array, compiled
from lombard.units import Decibels, Hertz, Seconds

STEP: Seconds = 0.01
LOWEST_PITCH: Hertz = 65.0
HIGHEST_PITCH: Hertz = 550.0
_SPEECH_RANGE: Decibels = 35.0
_VOWEL_BAND: tuple[Hertz, Hertz] = (200.0, 3000.0)
_VOWEL_RANGE: Decibels = 20.0  # A vowel is voiced, and within this of its syllable's peak.
_SYLLABLE_REACH = 12  # Steps.
# That guess is soft, and has these means over true vowels and true consonants of GRID's speaker 1.
_IN_VOWELS, _IN_CONSONANTS = 0.63, 0.32


class Retimed(NamedTuple):
    samples: np.ndarray
    before: np.ndarray  # Sample numbers in the input,
    after: np.ndarray  # and where each of them now lies.


def pitch_track(sound: parselmouth.Sound) -> parselmouth.Pitch:
    return sound.to_pitch_ac(STEP, LOWEST_PITCH, pitch_ceiling=HIGHEST_PITCH)


def retime(samples: np.ndarray, rate: int, change: Change) -> Retimed:
    """Silence before and after the speech keeps its length. With no change, so does each sample."""
    hop, count = round(STEP * rate), len(samples)
    ends = np.array([0, count])
    if count < 4 * rate / LOWEST_PITCH or not (change.pitch or change.vowels or change.consonants):
        return Retimed(samples, ends, ends)
    sound = parselmouth.Sound(samples.astype(np.float64), rate)
    pulses = call([sound, pitch_track(sound)], "To PointProcess (cc)")
    times = call(pulses, "To Matrix").values[0] if call(pulses, "Get number of points") else []
    marks, voiced = _marks(np.asarray(times) * rate, count, rate)
    before = np.append(np.arange(0, count, hop), count)
    speech, vowel = vowel_guess(
        samples, rate, voiced[np.searchsorted(marks, before[:-1], "right") - 1]
    )
    share = (vowel - _IN_CONSONANTS) / (_IN_VOWELS - _IN_CONSONANTS)
    stretch = 1 + speech * (change.consonants + share * (change.vowels - change.consonants)) / 100
    after = np.append(0, np.cumsum(np.diff(before) * stretch.clip(0.2)))
    sources = np.interp(np.arange(round(after[-1])), after, before)
    out = _overlap_add(samples, marks, voiced, sources, 2 ** (change.pitch / 12))
    return Retimed(out, before, after)


def vowel_guess(samples: np.ndarray, rate: int, voiced: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each step: whether it lies within the speech, and how like a vowel it is, from 0 to 1."""
    hop = round(STEP * rate)
    padded = np.pad(samples, (hop // 2, 3 * hop))
    pieces = np.lib.stride_tricks.sliding_window_view(padded, 2 * hop)[::hop][: len(voiced)]
    power = np.abs(np.fft.rfft(pieces * np.hanning(2 * hop))) ** 2
    low, high = np.searchsorted(np.fft.rfftfreq(2 * hop, 1 / rate), _VOWEL_BAND)
    whole, band = (
        10 * np.log10(part.sum(1) + 1e-20) for part in (power[:, 3:], power[:, low:high])
    )
    (loud,) = np.nonzero(whole > whole.max() - _SPEECH_RANGE)
    speech = (np.arange(len(whole)) >= loud[0]) & (np.arange(len(whole)) <= loud[-1])
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(band, _SYLLABLE_REACH, "edge"), 2 * _SYLLABLE_REACH + 1
    )
    return speech, voiced * (1 - (around.max(1) - band) / _VOWEL_RANGE).clip(0)


def _marks(pulses: np.ndarray, count: int, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Pulses, with even marks where there are none; and whether a period starts at each."""
    inner = pulses.round().astype(np.int64)
    given = np.unique([0, *inner[(inner > 0) & (inner < count)], count])
    is_period = np.diff(given) <= rate / LOWEST_PITCH
    is_period[[0, -1]] = False
    parts = np.where(is_period, 1, np.ceil(np.diff(given) / (STEP * rate / 2))).astype(np.int64)
    marks = np.interp(np.arange(parts.sum() + 1), np.append(0, parts.cumsum()), given)
    return marks.round().astype(np.int64), np.append(is_period.repeat(parts), False)


@compiled()
def _overlap_add(
    samples: Array, marks: Array, voiced: Array, sources: Array, ratio: float
) -> Array:
    """Between two marks of the output, the grain of the first fades as that of the second rises."""
    out = np.zeros(len(sources), np.float32)
    place, mark = 0.0, 0
    while place < len(out):
        period = marks[mark + 1] - marks[mark]
        onward = place + (period / ratio if voiced[mark] else period)
        start, end = round(place), max(round(onward), round(place) + 1)
        source = sources[end] if end < len(out) else len(samples) + end - len(out)
        following = min(int(np.searchsorted(marks, source)), len(marks) - 1)
        if following and source - marks[following - 1] < marks[following] - source:
            following -= 1
        # A grain reaches no further than its own neighbours, or their pulses would sound too.
        fading = min(end - start, period)
        rising = min(end - start, marks[following] - marks[max(following - 1, 0)])
        for step in range(min(fading, len(out) - start)):
            gain = 0.5 + 0.5 * np.cos(np.pi * step / fading)
            out[start + step] += gain * samples[marks[mark] + step]
        for step in range(max(end - len(out), 0) + 1, rising):
            gain = 0.5 + 0.5 * np.cos(np.pi * step / rising)
            out[end - step] += gain * samples[marks[following] - step]
        place, mark = max(onward, place + 1), min(following, len(marks) - 2)
    return out
