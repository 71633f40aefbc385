"""Any number of different responses with the acoustics of a measured one.

Each is a direct path, then noise that decays at its own rate in each octave.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from lombard.acoustics.room.measurement import (
    DIRECT,
    EARLY,
    OCTAVES,
    Figures,
    broadband_figures,
    checked_figures,
    octave_figures,
)
from lombard.acoustics.room.response import LEAD, LONGEST_RESPONSE, Response
from lombard.errors import require_between
from lombard.units import Decibels, Seconds

MOST_RESPONSES = 10_000
_CENTRES = (31.25, 62.5, *OCTAVES, 16000)
_DEPTH: Decibels = 80.0
_SHORTEST: Seconds = 0.15
_OFFICE_TIME: Seconds = 0.5
_ROUNDS, _DRAWS, _CLOSE = 6, 20, 0.02


@dataclass(frozen=True)
class RoomParameters:
    """The last four have a value for each octave of `centres`; levels are shares of a part."""

    sampling_rate: int
    reverberation_time: Seconds  # T30 or, if the decay is too short for it, T20.
    c50: Decibels
    drr: Decibels
    centres: tuple[float, ...]
    decay_times: tuple[Seconds, ...]
    direct_levels: tuple[float, ...]
    early_levels: tuple[float, ...]
    late_levels: tuple[float, ...]


def extract_parameters(response: Response) -> RoomParameters:
    """Refused, as a measurement is, if T20 cannot be had."""
    rate, whole = response.sampling_rate, checked_figures(response)
    time = _decay_time(whole)
    assert time is not None and whole.c50 is not None and whole.drr is not None
    centres = [centre for centre in _CENTRES if centre < rate / 2]
    times = {band: _decay_time(figures) for band, figures in octave_figures(response).items()}
    known = {math.log(band): own for band, own in times.items() if own} or {0.0: time}
    decay_times = np.interp(np.log(centres), list(known), list(known.values()))

    direct, reach = response.direct_path, round(DIRECT * rate)
    end = whole.decay.onset + len(whole.decay.remaining)
    late = whole.decay.onset + round(EARLY * rate)
    bounds = (max(direct - reach, 0), direct + reach + 1, late, max(end, late + reach))
    levels = (_levels(part, centres, rate) for part in np.split(response.samples, bounds)[1:4])
    return RoomParameters(
        rate, time, whole.c50, whole.drr, tuple(centres), tuple(decay_times.tolist()), *levels
    )


def synthesise_responses(parameters: RoomParameters, count: int, seed: int = 0) -> list[Response]:
    """Responses of unit energy. Asking for more only appends."""
    require_between("count", count, 1, MOST_RESPONSES)
    require_between("seed", seed, 0, 2**63)
    return [_synthesise(parameters, np.random.default_rng([seed, n])) for n in range(count)]


def office_responses(sampling_rate: int, seed: int = 0) -> list[Response]:
    """Ten colourless responses with the acoustics of an ordinary office, a few metres away."""
    centres = tuple(centre for centre in _CENTRES if centre < sampling_rate / 2)
    even = tuple(centre / sum(centres) for centre in centres)
    times = (_OFFICE_TIME,) * len(centres)
    office = RoomParameters(
        sampling_rate, _OFFICE_TIME, 7.0, -2.0, centres, times, even, even, even
    )
    return synthesise_responses(office, 10, seed)


def _decay_time(figures: Figures) -> Seconds | None:
    return figures.t30 or figures.t20


def _band_shares(centres: tuple[float, ...] | list[float], size: int, rate: int) -> np.ndarray:
    """Each band's share (bands, bins) of the power at each frequency; they sum to 1."""
    places = np.log(rfftfreq(size, 1 / rate).clip(1))
    return np.stack([np.interp(places, np.log(centres), row) for row in np.eye(len(centres))])


def _levels(part: np.ndarray, centres: list[float], rate: int) -> tuple[float, ...]:
    size = next_fast_len(max(len(part), rate // 4), real=True)
    energies = _band_shares(centres, size, rate) @ np.abs(rfft(part, size)) ** 2 + 1e-30
    return tuple((energies / energies.sum()).tolist())


def _synthesise(parameters: RoomParameters, generator: np.random.Generator) -> Response:
    """Chance moves the decay time of a short response, so the decay is corrected until it fits."""
    rate, wanted = parameters.sampling_rate, parameters.reverberation_time
    seconds = max(wanted, *parameters.decay_times) * _DEPTH / 60
    size = next_fast_len(round(np.clip(seconds, _SHORTEST, LONGEST_RESPONSE - 1) * rate), real=True)
    shares = _band_shares(parameters.centres, size, rate)
    direct = _direct_path(parameters, shares, size)
    best, least_error = direct, math.inf
    for _ in range(_DRAWS):
        bands = irfft(rfft(generator.standard_normal((len(shares), size))) * shares**0.5, size)
        stretch = 1.0
        for _ in range(_ROUNDS):
            samples = _assemble(parameters, direct, bands, stretch)
            ratio = (_decay_time(broadband_figures(Response(samples, rate))) or wanted) / wanted
            if abs(math.log(ratio)) < least_error:
                best, least_error = samples, abs(math.log(ratio))
            if least_error < _CLOSE:
                return Response(best, rate)
            stretch = float(np.clip(stretch / ratio, 1 / 3, 3))
    return Response(best, rate)


def _direct_path(parameters: RoomParameters, shares: np.ndarray, size: int) -> np.ndarray:
    """A pulse of unit energy with the measured colour, which peaks `LEAD` from the start."""
    lead, reach = (round(time * parameters.sampling_rate) for time in (LEAD, DIRECT))
    density = np.array(parameters.direct_levels) / shares.sum(1) @ shares
    pulse = np.roll(irfft(density**0.5, size), reach)[: 2 * reach + 1] * np.hanning(2 * reach + 1)
    return np.pad(pulse / np.linalg.norm(pulse), (lead - reach, 0))


def _assemble(
    parameters: RoomParameters, direct: np.ndarray, bands: np.ndarray, stretch: float
) -> np.ndarray:
    rate = parameters.sampling_rate
    time = np.arange(bands.shape[1]) / rate
    decaying = bands * 10 ** (-3 * time / (stretch * np.array(parameters.decay_times))[:, None])
    late_share, direct_share = (
        1 / (1 + 10 ** (parameters.c50 / 10)),
        1 / (1 + 10 ** (-parameters.drr / 10)),
    )
    parts = [direct * math.sqrt(direct_share)]
    for part, levels, share in zip(
        np.split(decaying, [round((EARLY - DIRECT) * rate)], axis=1),
        (parameters.early_levels, parameters.late_levels),
        (max(1 - direct_share - late_share, 1e-9), late_share),
        strict=True,
    ):
        mixed = np.sqrt(np.array(levels) / (part**2).sum(1)) @ part
        parts.append(mixed * math.sqrt(share) / np.linalg.norm(mixed))
    return np.concatenate(parts)
