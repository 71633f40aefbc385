"""Measures of one utterance, given where its phones lie."""

import math
from collections.abc import Sequence

import numpy as np
import parselmouth

from lombard.acoustics.effort.prosody import pitch_track
from lombard.units import Decibels, Hertz, Seconds

# Praat looks for five formants below these.
_CEILINGS: dict[str | None, Hertz] = {"m": 5000.0}
_OTHER_CEILING: Hertz = 5500.0
_STEP: Seconds = 0.01
_SHORTEST: Seconds = 0.1

Spans = Sequence[tuple[Seconds, Seconds]]


def power(samples: np.ndarray, sampling_rate: int, spans: Spans) -> Decibels:
    """The mean square within the spans, relative to full scale."""
    parts = [
        samples[round(start * sampling_rate) : round(end * sampling_rate)] for start, end in spans
    ]
    return 10 * math.log10(np.square(np.concatenate(parts), dtype=np.float64).mean() + 1e-20)


def formants(
    samples: np.ndarray,
    sampling_rate: int,
    spans: Spans,
    gender: str | None,
) -> list[tuple[Hertz, Hertz]]:
    """F1 and F2 in each span by Burg's method: the median over its middle; NaN if none is found."""
    ceiling = min(_CEILINGS.get(gender, _OTHER_CEILING), sampling_rate / 2)
    sound = parselmouth.Sound(samples.astype(np.float64), sampling_rate)
    tracks = sound.to_formant_burg(_STEP, 5, ceiling)

    def median(number: int, start: Seconds, end: Seconds) -> Hertz:
        times = start + (end - start) * np.array([0.35, 0.5, 0.65])
        return float(np.median([tracks.get_value_at_time(number, time) for time in times]))

    return [(median(1, *span), median(2, *span)) for span in spans]


def durations(vowels: Spans, consonants: Spans) -> dict[str, float]:
    """Counts, mean durations, and vowels a second from the first phone to the last."""
    found: dict[str, float] = {"vowels": len(vowels), "consonants": len(consonants)}
    for name, spans in (("vowel_ms", vowels), ("consonant_ms", consonants)):
        found[name] = 1000 * np.diff(spans).mean() if spans else math.nan
    whole = np.ptp([*vowels, *consonants])
    return found | {"syllables_per_second": len(vowels) / whole if vowels else math.nan}


def measure_voice(
    samples: np.ndarray, sampling_rate: int, vowels: Spans, consonants: Spans, gender: str | None
) -> dict[str, float]:
    """Level over all the phones; the median pitch and the mean formants of the vowels."""
    found = {"level_db": power(samples, sampling_rate, [*vowels, *consonants])}
    if not vowels or len(samples) < _SHORTEST * sampling_rate:
        return found
    track = pitch_track(parselmouth.Sound(samples.astype(np.float64), sampling_rate))
    pitch, (starts, ends) = track.selected_array["frequency"], np.transpose(vowels)
    inside = ((track.xs()[:, None] >= starts) & (track.xs()[:, None] < ends)).any(1) & (pitch > 0)
    if inside.any():
        found["pitch_hz"] = float(np.median(pitch[inside]))
    pairs = np.array(formants(samples, sampling_rate, vowels, gender))
    if len(pairs := pairs[np.isfinite(pairs).all(1)]):
        found["f1_hz"], found["f2_hz"] = np.exp(np.log(pairs).mean(0))
    return found
