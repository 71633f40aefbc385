"""The room-acoustic figures of ISO 3382, and the direct-to-reverberant ratio."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.signal import butter, sosfilt

from lombard.acoustics.levels import flat_share
from lombard.acoustics.room.decay import Decay, energy_decay
from lombard.acoustics.room.response import Response
from lombard.errors import InputError
from lombard.units import Decibels, Seconds

OCTAVES = (125, 250, 500, 1000, 2000, 4000, 8000)
EARLY: Seconds = 0.05
DIRECT: Seconds = 0.0025  # On either side of the direct path.
# The depths between which each decay time is fitted. The curve must go on for `_MARGIN` more.
RANGES = {"t20": (5, 25), "t30": (5, 35), "edt": (0.1, 10.1)}
_MARGIN: Decibels = 10.0
_MOST_BEND = 2.5
_FILTER_ORDER = 4
_FLAT_TOPS = 1.5


@dataclass(frozen=True)
class Figures:
    """A figure is None if the decay is too short for it."""

    t20: Seconds | None
    t30: Seconds | None
    edt: Seconds | None
    c50: Decibels | None
    d50: float | None  # A share, from 0 to 1.
    drr: Decibels | None
    decay_range: Decibels  # How far the decay falls before it meets the noise or the end.
    decay: Decay = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, float | None]:
        return {name: value for name, value in vars(self).items() if name != "decay"}


@dataclass(frozen=True)
class Measurement:
    name: str
    broadband: Figures
    octaves: dict[int, Figures]  # By centre frequency in Hz.

    @property
    def mid_band(self) -> Seconds | None:
        """The mean T30 of the 500 and 1,000 Hz octaves."""
        times = [self.octaves[band].t30 for band in (500, 1000) if band in self.octaves]
        measured = [time for time in times if time is not None]
        return sum(measured) / 2 if len(measured) == 2 else None

    @property
    def notes(self) -> list[str]:
        """Why each missing figure is missing."""
        bands = {"Broadband": self.broadband} | {f"{f} Hz": o for f, o in self.octaves.items()}
        return [
            f"{band}: the decay falls only {figures.decay_range:.0f} dB before it meets the noise "
            f"or the end, too little or too unevenly for {', '.join(missing).upper()}."
            for band, figures in bands.items()
            if (missing := [name for name, value in figures.as_dict().items() if value is None])
        ]

    def as_dict(self) -> dict[str, object]:
        return {
            "name": self.name,
            **self.broadband.as_dict(),
            "t30_mid": self.mid_band,
            "octaves": {str(band): figures.as_dict() for band, figures in self.octaves.items()},
            "notes": self.notes,
        }


def measure_response(response: Response) -> Measurement:
    """Broadband and in each octave that the sampling rate holds. Refused if T20 cannot be had."""
    return Measurement(response.name, checked_figures(response), octave_figures(response))


def checked_figures(response: Response) -> Figures:
    if flat_share(response.samples) * len(response.samples) > _FLAT_TOPS:
        raise InputError(f"{response.name} is clipped. Save or record it again at a lower level.")
    broadband = broadband_figures(response)
    if broadband.t20 is None:
        raise InputError(
            f"{response.name} is too short a decay to measure: it falls "
            f"{broadband.decay_range:.0f} dB before it meets the noise or the end, and T20 needs "
            f"{RANGES['t20'][1] + _MARGIN:.0f}. Check that it is a room's impulse response. If so, "
            "identify more taps, or play the excitation louder or for longer."
        )
    response.require_impulsive()
    return broadband


def broadband_figures(response: Response) -> Figures:
    return _figures(response, lambda samples: samples)


def octave_figures(response: Response) -> dict[int, Figures]:
    rate, found = response.sampling_rate, {}
    for centre in OCTAVES:
        if centre * math.sqrt(2) < rate / 2:
            edges = centre / math.sqrt(2), centre * math.sqrt(2)
            sections = butter(_FILTER_ORDER, edges, "bandpass", fs=rate, output="sos")
            found[centre] = _figures(response, partial(sosfilt, sections))
    return found


def _figures(response: Response, band: Callable[[np.ndarray], np.ndarray]) -> Figures:
    rate, samples = response.sampling_rate, np.trim_zeros(response.samples, "b")
    decay = energy_decay(band(samples), rate)
    t20, t30, edt = (
        decay.time(start, end) if decay.floor >= end + _MARGIN else None
        for start, end in RANGES.values()
    )
    if t20 and t30 and t30 > _MOST_BEND * t20:
        t30 = None  # What is that much slower is noise that was not recognised.
    if decay.floor < RANGES["edt"][1] + _MARGIN:
        return Figures(t20, t30, edt, None, None, None, decay.floor, decay)
    total, late = decay.energy_after(0), decay.energy_after(EARLY)
    # Cut before it is filtered, because a low octave rings for longer than the direct path lasts.
    end = response.direct_path + round(DIRECT * rate) + 1
    direct = np.pad(samples[max(end - 2 * round(DIRECT * rate) - 1, 0) : end], (0, rate // 10))
    reverberant = energy_decay(band(np.where(np.arange(len(samples)) < end, 0, samples)), rate)
    drr = 10 * math.log10((band(direct) ** 2).sum() / reverberant.energy_after(0))
    c50 = 10 * math.log10((total - late) / late)
    return Figures(t20, t30, edt, c50, 1 - late / total, drr, decay.floor, decay)
