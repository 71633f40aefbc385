"""Signals to play through a loudspeaker, from whose recording a response is identified."""

import math
from enum import Enum

import numpy as np
from scipy.signal import max_len_seq
from scipy.signal.windows import tukey

from lombard.errors import require_between
from lombard.units import Hertz, Seconds

PEAK = 0.5  # Leaves room for the overshoot of a converter's filter.
LONGEST_EXCITATION: Seconds = 300.0
_LOWEST: Hertz = 20.0
_FADE: Seconds = 0.005


class Excitation(Enum):
    mls = "mls"
    pink = "pink"
    sweep = "sweep"
    tsp = "tsp"


# The time-stretched pulse is that of Ogawa and Kobayashi (2009): 131,072 points at 32 kHz, eight
# times, after one that fills the room.
_DEFAULT_SECONDS = {"mls": 2.0, "pink": 20.0, "sweep": 10.0, "tsp": 4.0}
_DEFAULT_REPEATS = {"mls": 9, "pink": 1, "sweep": 1, "tsp": 9}


def make_excitation(
    kind: Excitation,
    sampling_rate: int = 48000,
    seconds: Seconds | None = None,
    repeats: int | None = None,
    seed: int = 0,
) -> np.ndarray:
    """`repeats` periods of `seconds` each, which an MLS or a pulse rounds up to a power of two."""
    seconds = _DEFAULT_SECONDS[kind.name] if seconds is None else seconds
    repeats = _DEFAULT_REPEATS[kind.name] if repeats is None else repeats
    require_between("rate", sampling_rate, 8000, 192_000)
    require_between("seconds", seconds, 0.05, LONGEST_EXCITATION)
    require_between("repeats", repeats, 1, LONGEST_EXCITATION // seconds)
    require_between("seed", seed, 0, 2**63)
    length = round(seconds * sampling_rate)
    order = (length - 1).bit_length()
    match kind:
        case Excitation.mls:
            period = 2.0 * max_len_seq(order)[0] - 1
        case Excitation.pink:
            period = _pink_noise(length, sampling_rate, seed)
        case Excitation.sweep:
            period = _exponential_sweep(length, sampling_rate)
        case Excitation.tsp:
            period = _stretched_pulse(2**order)
    return np.tile(period * (PEAK / np.abs(period).max()), repeats)


def _pink_noise(length: int, sampling_rate: int, seed: int) -> np.ndarray:
    """Power falls by 3 dB an octave from `_LOWEST` up, and the phases are random."""
    frequencies = np.fft.rfftfreq(length, 1 / sampling_rate)
    magnitude = (frequencies >= _LOWEST) / np.sqrt(frequencies.clip(_LOWEST))
    phases = np.random.default_rng(seed).random(len(frequencies))
    return np.fft.irfft(magnitude * np.exp(2j * np.pi * phases), length)


def _exponential_sweep(length: int, sampling_rate: int) -> np.ndarray:
    """Equal time for each octave, from `_LOWEST` to half the sampling rate."""
    growth = math.log(sampling_rate / 2 / _LOWEST) / length
    phase = 2 * np.pi * _LOWEST / sampling_rate / growth * np.expm1(growth * np.arange(length))
    return np.sin(phase) * tukey(length, 2 * _FADE * sampling_rate / length)


def _stretched_pulse(length: int) -> np.ndarray:
    """A flat spectrum whose delay rises evenly with frequency, over the middle half."""
    bins = np.arange(length // 2 + 1)
    return np.roll(np.fft.irfft(np.exp(-1j * np.pi * bins**2 / length)), length // 4)
