"""The sounds of southern British English that Grid uses, as an adult man speaks them.

The figures are round values of the kind that phonetics textbooks give. Levels are powers
relative to a stressed open vowel.
"""

from dataclasses import dataclass
from enum import Enum, auto

from lombard.units import Decibels, Hertz, Seconds

Formants = tuple[Hertz, Hertz, Hertz]
Spectrum = tuple[tuple[Hertz, Decibels], ...]


class Manner(Enum):
    VOWEL = auto()
    APPROXIMANT = auto()
    NASAL = auto()
    FRICATIVE = auto()
    STOP = auto()
    AFFRICATE = auto()


@dataclass(frozen=True)
class Place:
    """Where the tract is narrowed, which sets formant transitions and the noise's spectrum.

    At a boundary with a vowel, formants lie `yielding` of the way from `locus` to the vowel's.
    """

    locus: Formants
    yielding: Formants
    noise: Spectrum


LABIAL = Place((200, 850, 2150), (0.35, 0.6, 0.5), ((200, -3), (900, 0), (2500, -8), (8000, -20)))
LABIODENTAL = Place(
    (250, 950, 2200), (0.4, 0.6, 0.5), ((200, -10), (1400, -1), (3000, 0), (8000, -2))
)
DENTAL = Place((250, 1400, 2650), (0.4, 0.45, 0.4), ((200, -12), (1600, -4), (6000, 0), (8000, 0)))
ALVEOLAR = Place(
    (220, 1700, 2700),
    (0.35, 0.4, 0.3),
    ((200, -30), (1700, -22), (3000, -17), (4300, -2), (5500, 0), (8000, -9)),
)
POSTALVEOLAR = Place(
    (240, 1950, 2750),
    (0.3, 0.35, 0.3),
    ((200, -30), (1300, -24), (2400, -1), (3200, 0), (5000, -7), (8000, -17)),
)
VELAR = Place(
    (220, 2250, 2450),
    (0.3, 0.55, 0.5),
    ((200, -20), (1400, -17), (2200, 0), (3100, -14), (4200, -10), (8000, -26)),
)


@dataclass(frozen=True)
class Phone:
    """`voicing` and `noise` (frication, or a stop's burst) are None where that source is off.

    Vowels and approximants move from `start` to `end`; other consonants have a `place`, and
    `start` is a nasal's murmur. `release` is the time from a stop's burst to its end.
    """

    manner: Manner
    duration: Seconds
    start: Formants
    end: Formants
    voicing: Decibels | None
    place: Place | None = None
    noise: Decibels | None = None
    release: Seconds = 0.0


def _vowel(
    duration: Seconds, level: Decibels, start: Formants, end: Formants | None = None
) -> Phone:
    return Phone(Manner.VOWEL, duration, start, end or start, level)


def _approximant(duration: Seconds, level: Decibels, formants: Formants) -> Phone:
    return Phone(Manner.APPROXIMANT, duration, formants, formants, level)


def _nasal(duration: Seconds, place: Place, murmur: Formants) -> Phone:
    return Phone(Manner.NASAL, duration, murmur, murmur, -8, place)


def _obstruent(
    manner: Manner,
    duration: Seconds,
    place: Place,
    noise: Decibels,
    voicing: Decibels | None = None,
    release: Seconds = 0.0,
) -> Phone:
    return Phone(manner, duration, place.locus, place.locus, voicing, place, noise, release)


PHONES = {
    "iy": _vowel(0.125, -3, (310, 2150, 2750), (275, 2280, 2900)),
    "ih": _vowel(0.075, -1, (400, 1900, 2550)),
    "eh": _vowel(0.100, 0, (550, 1750, 2500)),
    "ae": _vowel(0.110, 0, (720, 1480, 2450)),
    "aa": _vowel(0.180, 0, (670, 1080, 2550)),
    "ao": _vowel(0.160, 0, (440, 750, 2550)),
    "uw": _vowel(0.125, -3, (330, 1550, 2250), (295, 1350, 2200)),
    "ah": _vowel(0.100, 0, (630, 1220, 2500)),
    "ax": _vowel(0.050, -5, (480, 1450, 2500)),
    "ey": _vowel(0.135, 0, (530, 1780, 2500), (350, 2150, 2700)),
    "ay": _vowel(0.155, 0, (720, 1150, 2500), (440, 1850, 2500)),
    "aw": _vowel(0.210, 0, (730, 1420, 2450), (480, 1020, 2400)),
    "ow": _vowel(0.140, -1, (520, 1300, 2400), (370, 1130, 2300)),
    "ia": _vowel(0.120, -1, (370, 2000, 2650), (440, 1600, 2400)),
    "w": _approximant(0.105, -7, (310, 680, 2250)),
    "y": _approximant(0.095, -6, (260, 2200, 2950)),
    "r": _approximant(0.090, -5, (350, 1100, 1600)),
    "l": _approximant(0.085, -6, (350, 1250, 2700)),
    "m": _nasal(0.110, LABIAL, (260, 1050, 2200)),
    "n": _nasal(0.110, ALVEOLAR, (270, 1450, 2550)),
    "f": _obstruent(Manner.FRICATIVE, 0.135, LABIODENTAL, -29),
    "v": _obstruent(Manner.FRICATIVE, 0.090, LABIODENTAL, -33, voicing=-16),
    "th": _obstruent(Manner.FRICATIVE, 0.120, DENTAL, -30),
    "dh": _obstruent(Manner.FRICATIVE, 0.095, DENTAL, -34, voicing=-16),
    "s": _obstruent(Manner.FRICATIVE, 0.130, ALVEOLAR, -15),
    "z": _obstruent(Manner.FRICATIVE, 0.120, ALVEOLAR, -19, voicing=-17),
    "p": _obstruent(Manner.STOP, 0.115, LABIAL, -17, release=0.05),
    "b": _obstruent(Manner.STOP, 0.085, LABIAL, -19, voicing=-24, release=0.01),
    "t": _obstruent(Manner.STOP, 0.120, ALVEOLAR, -13, release=0.065),
    "d": _obstruent(Manner.STOP, 0.090, ALVEOLAR, -16, voicing=-24, release=0.018),
    "k": _obstruent(Manner.STOP, 0.120, VELAR, -14, release=0.065),
    "g": _obstruent(Manner.STOP, 0.085, VELAR, -16, voicing=-24, release=0.025),
    "ch": _obstruent(Manner.AFFRICATE, 0.145, POSTALVEOLAR, -12, release=0.09),
    "jh": _obstruent(Manner.AFFRICATE, 0.115, POSTALVEOLAR, -15, voicing=-20, release=0.055),
}

# At the end of a word, the back of the tongue rises for /l/.
DARK_L = _approximant(0.115, -5, (440, 880, 2600))
