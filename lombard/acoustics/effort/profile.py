"""How voices change in noise: on average, from speaker to speaker, and with the noise's level."""

import json
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from lombard.acoustics.draws import draw
from lombard.errors import InputError, require_between
from lombard.files import read_text, require_format, write_file
from lombard.units import Decibels

FORMAT_VERSION = 1
ONSET: Decibels = 45.0  # The sound pressure of noise below which a voice does not change.
USUAL_NOISE: Decibels = 80.0
SPEECH_PRESSURE: Decibels = 70.0  # Of plain speech, to turn an SNR into a level of noise.
_MOST_DEGREE, _MOST_DEVIATIONS, _QUANTILES = 1.5, 2.0, 2**20
_LIMITS = {"gain": 40, "pitch": 12, "tilt": 9, "f1": 40, "f2": 25, "vowels": 75, "consonants": 50}


@dataclass(frozen=True)
class Change:
    gain: Decibels = 0.0
    pitch: float = 0.0  # Semitones.
    tilt: float = 0.0  # Decibels an octave.
    f1: float = 0.0  # This and the rest are in percent.
    f2: float = 0.0
    vowels: float = 0.0  # Their durations.
    consonants: float = 0.0


@dataclass(frozen=True)
class Profile:
    """The changes in noise of `noise_level` dB SPL, and their deviations over speakers."""

    mean: Change
    spread: Change
    noise_level: Decibels = USUAL_NOISE
    synthetic: bool = False  # Whether it was fitted to speech that is not real.

    def __post_init__(self) -> None:
        require_between("The profile's noise_level", self.noise_level, ONSET + 1, 130)
        for name, limit in _LIMITS.items():
            require_between(f"mean.{name}", getattr(self.mean, name), -limit, limit)
            require_between(f"spread.{name}", getattr(self.spread, name), 0, limit)

    def change(self, speaker: str, noise_level: Decibels, seed: int) -> Change:
        """Each measure is drawn by itself, and grows in step with the noise above `ONSET`."""
        degree = np.clip((noise_level - ONSET) / (self.noise_level - ONSET), 0, _MOST_DEGREE)
        ranks = np.concatenate([draw((speaker,), f"{n} {seed}", _QUANTILES) for n in _LIMITS])
        deviations = ndtri((ranks + 0.5) / _QUANTILES).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        values = degree * (astuple(self.mean) + deviations * astuple(self.spread))
        limits = np.array([*_LIMITS.values()])
        return Change(*values.clip(-limits, limits).tolist())

    def write(self, path: Path) -> None:
        stored = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_file(path, json.dumps(stored, indent=2) + "\n")


# Marxer et al. give the gain, and Lombard Grid's alignments the durations. Of pitch, tilt and
# formants the papers give only the direction, so those sizes, and all spreads, are our choice.
DEFAULT_PROFILE = Profile(
    Change(gain=6.5, pitch=2.5, tilt=1.5, f1=8.0, f2=1.0, vowels=16.7, consonants=7.5),
    Change(gain=2.0, pitch=1.2, tilt=0.6, f1=3.5, f2=1.5, vowels=8.0, consonants=5.0),
)


def read_profile(path: Path | str | None) -> Profile:
    """What `lombard analyze` wrote; with no path, the default."""
    if path is None:
        return DEFAULT_PROFILE
    try:
        stored = json.loads(read_text(Path(path).expanduser()))
        require_format(path, stored.pop("format_version"), FORMAT_VERSION)
        return Profile(Change(**stored.pop("mean")), Change(**stored.pop("spread")), **stored)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a Lombard profile ({error!r}). `lombard analyze` writes one."
        ) from error


def describe_profile(path: Path | str | None) -> str:
    if path is None:
        return "the default"
    return Path(path).name + ", fitted to synthetic speech" * read_profile(path).synthetic
