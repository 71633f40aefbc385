"""The power of an utterance, and the formants of its vowels."""

import math
from collections.abc import Sequence

import numpy as np
import parselmouth

from lombard.units import Decibels, Hertz, Seconds

# Praat looks for five formants below these.
_CEILINGS: dict[str | None, Hertz] = {"m": 5000.0}
_OTHER_CEILING: Hertz = 5500.0
_STEP: Seconds = 0.01


def power(
    samples: np.ndarray, sampling_rate: int, spans: Sequence[tuple[Seconds, Seconds]]
) -> Decibels:
    """The mean square within the spans, relative to full scale."""
    parts = [
        samples[round(start * sampling_rate) : round(end * sampling_rate)] for start, end in spans
    ]
    return 10 * math.log10(np.square(np.concatenate(parts), dtype=np.float64).mean() + 1e-20)


def formants(
    samples: np.ndarray,
    sampling_rate: int,
    spans: Sequence[tuple[Seconds, Seconds]],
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
