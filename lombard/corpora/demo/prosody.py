"""The timing, stress and intonation of one reading of a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lombard.corpora.demo.phones import DARK_L, PHONES, Manner, Phone
from lombard.corpora.demo.voice import Voice
from lombard.errors import InputError, name_some
from lombard.language.grid import GRID_LEXICON, GRID_SLOTS
from lombard.language.lexicon import Lexicon
from lombard.units import Decibels, Seconds

# Phones begin and end on this grid, as in Lombard Grid's alignments, so the times are exact.
_TICK: Seconds = 0.01
_SHORTEST_PHONE: Seconds = 0.03
_MARGIN: tuple[Seconds, Seconds] = (0.17, 0.23)
_SPEECH_DURATION: tuple[Seconds, Seconds] = (1.2, 3.4)  # Of a Grid sentence.
_UNCLOSED = (Manner.VOWEL, Manner.APPROXIMANT)

# By slot: command, colour, preposition, letter, digit, adverb.
_OTHER_WORDS = 1  # Are spoken as colours are.
_SLOT_LENGTH = (0.78, 1.0, 0.82, 1.1, 1.05, 1.17)
_SLOT_LEVEL: tuple[Decibels, ...] = (0.0, 1.0, -3.0, 0.0, -1.0, -3.5)
_SLOT_ACCENT_SEMITONES = (1.0, 2.0, -0.5, 2.0, 1.2, 0.5)
_SLOT_PAUSE_CHANCE = (0.0, 0.04, 0.2, 0.2, 0.15, 0.04)


@dataclass(frozen=True)
class Segment:
    """A phone or, where `phone` is None, a silence. `label` is its name in an alignment."""

    label: str
    phone: Phone | None
    duration: Seconds
    start: Seconds = 0.0
    level: Decibels = 0.0
    accent_semitones: float = 0.0
    ends_word: bool = False

    @property
    def name(self) -> str:
        return self.label.partition("_")[0]

    @property
    def end(self) -> Seconds:
        return self.start + self.duration


def plan_segments(
    words: Sequence[str], voice: Voice, rng: np.random.Generator, lexicon: Lexicon = GRID_LEXICON
) -> list[Segment]:
    """Lay out the phones of the words end to end, with silence on either side."""
    if unknown := [word for word in words if word not in lexicon]:
        raise InputError(
            f"The demo voices cannot say {name_some(unknown)}. Use words of the lexicon."
        )
    spoken: list[Segment] = []
    for word in words:
        slot = next((n for n, own in enumerate(GRID_SLOTS) if word in own), _OTHER_WORDS)
        if rng.random() < _SLOT_PAUSE_CHANCE[slot] and spoken:
            spoken.append(Segment("SIL", None, rng.uniform(0.03, 0.16)))
        spoken += _word_segments(lexicon[word][0], slot, voice, rng)

    total = sum(segment.duration for segment in spoken)
    least, most = (limit * len(words) / len(GRID_SLOTS) for limit in _SPEECH_DURATION)
    stretch = float(np.clip(total * rng.lognormal(0, 0.05), least, most)) / total
    before, after = (Segment("SIL_S", None, rng.uniform(*_MARGIN) / stretch) for _ in range(2))
    segments, ticks = [], 0
    for segment in (before, *spoken, after):
        length = round(max(segment.duration * stretch, _SHORTEST_PHONE) / _TICK)
        start, duration = round(ticks * _TICK, 2), round(length * _TICK, 2)
        segments.append(replace(segment, start=start, duration=duration))
        ticks += length
    return segments


def _word_segments(
    names: Sequence[str], slot: int, voice: Voice, rng: np.random.Generator
) -> list[Segment]:
    positions = "S" if len(names) == 1 else "B" + "I" * (len(names) - 2) + "E"
    # Phones are squeezed in a long word, and stretched in a short one.
    length = _SLOT_LENGTH[slot] * (2.7 / len(names)) ** 0.2 * rng.lognormal(0, 0.08)
    level = _SLOT_LEVEL[slot] + rng.normal(0, 1.5)
    accent = _SLOT_ACCENT_SEMITONES[slot] + rng.normal(0, 0.8)
    segments = []
    for name, position in zip(names, positions, strict=True):
        phone = DARK_L if (name, position) == ("l", "E") else PHONES[name]
        habit = voice.vowel_length if phone.manner is Manner.VOWEL else voice.consonant_length
        segments.append(
            Segment(
                f"{name}_{position}",
                phone,
                phone.duration * length * habit * rng.lognormal(0, 0.13),
                level=level + rng.normal(0, 1.0),
                accent_semitones=accent if phone.manner in _UNCLOSED else 0.0,
                ends_word=position in "ES",
            )
        )
    return segments


def pitch_contour(
    segments: Sequence[Segment], voice: Voice, times: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Pitch in hertz at evenly spaced `times`: accents and wander on a line that falls."""
    step = times[1] - times[0]
    owner = np.searchsorted([segment.end for segment in segments[:-1]], times, side="right")
    accents = np.array([segment.accent_semitones for segment in segments])[owner]
    start, end = segments[0].end, segments[-1].start
    line = np.interp(times, (start, end - 0.3, end), rng.normal((0.5, -1.5, -4.0), 0.7))
    wander = np.interp(times, np.linspace(0, times[-1], 20), rng.normal(0, 0.4, 20))
    semitones = gaussian_filter1d(accents + line + wander, 0.035 / step, mode="nearest")
    jitter = rng.normal(0, 0.12, len(times))
    return voice.pitch * 2 ** ((voice.pitch_range * semitones + jitter + rng.normal(0, 0.4)) / 12)
