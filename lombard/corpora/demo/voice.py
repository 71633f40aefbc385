"""Synthetic speakers, and how each changes in noise."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from lombard.corpora.demo.phones import PHONES, Formants
from lombard.units import Decibels, Hertz


class Stream(IntEnum):
    """The independent uses of one seed."""

    VOICE = 0
    DECKS = 1
    SPEECH = 2
    PLACES = 3


def random_stream(seed: int, stream: Stream, *key: int) -> np.random.Generator:
    """A generator that depends on its arguments alone."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *key)))


@dataclass(frozen=True)
class Voice:
    """A speaker's habits. Fields without a unit are factors, 1 for the man of `PHONES`."""

    female: bool
    formant_scale: float  # The inverse of the vocal tract's length.
    upper_formant_scale: float  # A further factor for F4 and above.
    accent: dict[str, Formants]  # Factors on each phone's formant targets.
    opening: float  # Of the jaw: a factor on the F1 of vowels.
    pitch: Hertz
    pitch_range: float
    open_quotient: float  # The part of each period for which the glottis is open.
    tilt_corner: Hertz  # Above it, the source falls by a further 6 dB an octave.
    breathiness: Decibels  # Breath noise relative to voicing.
    frication: Decibels  # Added to every fricative and burst.
    vowel_length: float
    consonant_length: float
    level: Decibels
    lombard_gain: Decibels
    lombard_effort: float  # The size of the other Lombard changes, 1 on average.


def make_voice(seed: int, number: int) -> Voice:
    """Draw the voice of speaker `number`. Odd numbers are women, even numbers men."""
    rng = random_stream(seed, Stream.VOICE, number)
    female = number % 2 == 1

    def around(centre: float, spread: float) -> float:
        return centre * float(np.exp(spread * np.clip(rng.standard_normal(), -2.2, 2.2)))

    length = around(1.0, 0.09)
    lombard_gain = 3 + 10 * rng.beta(1.4, 2.6)  # Skewed, with a mean of 6.5.
    return Voice(
        female=female,
        formant_scale=around(1.16 if female else 1.0, 0.04),
        upper_formant_scale=around(1.0, 0.03),
        accent={name: (around(1, 0.05), around(1, 0.04), around(1, 0.025)) for name in PHONES},
        opening=around(1.0, 0.03),
        pitch=around(200 if female else 115, 0.12),
        pitch_range=around(1.0, 0.25),
        open_quotient=around(0.66 if female else 0.58, 0.08),
        tilt_corner=around(1500 if female else 2000, 0.35),
        breathiness=rng.uniform(-34, -24) + (3 if female else 0),
        frication=rng.uniform(-3, 3),
        vowel_length=around(length, 0.04),
        consonant_length=1.04 * length,
        level=rng.uniform(-2, 2),
        lombard_gain=lombard_gain,
        # Those who raise their voice most tend to change it most.
        lombard_effort=around(0.35 + 0.1 * lombard_gain, 0.15),
    )


def in_noise(voice: Voice, degree: float = 1.0) -> Voice:
    """The same speaker in Lombard style, to a `degree` that grows with the noise."""
    effort = degree * voice.lombard_effort
    return replace(
        voice,
        level=voice.level + degree * voice.lombard_gain,
        pitch=voice.pitch * 2 ** (2.5 * effort / 12),
        opening=voice.opening * (1 + 0.1 * effort),
        # A tenser glottis closes sooner and more sharply, which flattens the spectrum.
        open_quotient=voice.open_quotient * 0.86**effort,
        tilt_corner=voice.tilt_corner * 1.6**effort,
        breathiness=voice.breathiness - 2 * effort,
        # Vowels gain more than consonants, in level and in length.
        frication=voice.frication - 1.5 * effort,
        vowel_length=voice.vowel_length * (1 + 0.167 * effort),
        consonant_length=voice.consonant_length * (1 + 0.075 * effort),
    )
