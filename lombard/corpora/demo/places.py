"""Rooms and noises for the demo's distant microphones.

They come from geometry and from single sources, and share no code with the scenes that are
compared with them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from lombard.corpora.demo.tract import SAMPLING_RATE
from lombard.units import Seconds

_SPEED_OF_SOUND = 343.0
_LENGTH: Seconds = 0.5
_CROSSOVER = butter(2, 1500, fs=SAMPLING_RATE, output="sos")
_NO_OFFSET = butter(2, 60, "highpass", fs=SAMPLING_RATE, output="sos")


@dataclass(frozen=True)
class Room:
    """A box, in metres, whose walls reflect this share of the amplitude in bass and treble."""

    size: tuple[float, float, float]
    reflection: tuple[float, float]

    def response(self, source: np.ndarray, microphone: np.ndarray) -> np.ndarray:
        """By mirror images of the source (Allen and Berkley, 1979); a gain of 1 at a metre."""
        squares, bounces, length = np.zeros(1), np.zeros(1), round(_LENGTH * SAMPLING_RATE)
        for side, start, end in zip(self.size, source, microphone, strict=True):
            reach = int(_LENGTH * _SPEED_OF_SOUND / side) + 1
            mirrors = np.arange(-reach, reach + 1)
            images = side * mirrors + np.where(mirrors % 2, side - start, start)
            squares = np.add.outer(squares, (images - end) ** 2).ravel()
            bounces = np.add.outer(bounces, np.abs(mirrors)).ravel()
        heard = squares < (_LENGTH * _SPEED_OF_SOUND) ** 2
        distances, bounces = np.sqrt(squares[heard]), bounces[heard]
        arrivals = (distances / _SPEED_OF_SOUND * SAMPLING_RATE).astype(np.int64)
        bass, treble = (
            np.bincount(arrivals, (-share) ** bounces / distances, length)[:length]
            for share in self.reflection
        )
        return sosfilt(_NO_OFFSET, treble + sosfilt(_CROSSOVER, bass - treble))

    def seat(self, rng: np.random.Generator) -> np.ndarray:
        return np.array([rng.uniform(0.9, 1.2), self.size[1] * rng.uniform(0.35, 0.65), 1.2])


def through(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    return fftconvolve(samples, response)[: len(samples)]


def street_noise(length: int, rng: np.random.Generator) -> np.ndarray:
    """The rumble and hiss of passing vehicles, at an RMS of about 1."""
    time, total = np.arange(length) / SAMPLING_RATE, np.zeros(length)
    for corner, share in ((180, 1.0), (700, 0.8), (2200, 0.3)):
        band = sosfilt(
            butter(1, corner, fs=SAMPLING_RATE, output="sos"), rng.standard_normal(length)
        )
        swell = np.exp(0.35 * np.sin(2 * np.pi * (time * rng.uniform(0.1, 0.4) + rng.random())))
        total += share * swell * band / band.std()
    return sosfilt(_NO_OFFSET, total) / 1.3


def ventilation(length: int, rng: np.random.Generator) -> np.ndarray:
    """The steady sound of a quiet room, at an RMS of about 1."""
    air = sosfilt(butter(1, 400, fs=SAMPLING_RATE, output="sos"), rng.standard_normal(length))
    return air / air.std() + 0.2 * np.sin(2 * np.pi * 100 * np.arange(length) / SAMPLING_RATE)
