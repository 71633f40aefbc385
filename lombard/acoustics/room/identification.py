"""A room's response, from a known signal and its recording made there."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np
import torch
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
from scipy.ndimage import uniform_filter1d
from scipy.signal import correlate, fftconvolve
from scipy.signal.windows import tukey

from lombard.acoustics.audio import Headerless, limited_info, read_audio
from lombard.acoustics.levels import SILENT_RMS, flat_share
from lombard.acoustics.resampling import resample
from lombard.acoustics.room import estimators
from lombard.acoustics.room.response import LEAD, LONGEST_RESPONSE, Response
from lombard.errors import InputError, require_between
from lombard.units import Decibels, Seconds

LONGEST_RECORDING: Seconds = 600.0
_DEFAULT_LENGTH: Seconds = 1.0
_SHORTEST_RECORDING: Seconds = 0.1
_FADE: Seconds = 0.02
_EARLIEST_ARRIVAL: Seconds = 0.05  # Before the strongest.
# How far the correlation's peak must stand above the RMS around it. Unrelated signals reach 6.
_LEAST_PROMINENCE, _SURROUNDINGS = 9.0, 0.5
_LOWEST_BAND, _BANDS, _LOST_SHARE = 80.0, 24, 0.02
_LEAST_FIT: Decibels = 1.0
# Flat peaks are no fault if the response explains them, as it does for an MLS looped back.
_FLAT_TOPS, _EXACT_FIT = 2.5, 60.0


class Method(Enum):
    frequency = "frequency"  # Frequency-domain correlation.
    time = "time"  # Time-domain correlation.
    lms = "lms"


_ESTIMATORS = {
    Method.frequency: estimators.frequency_correlation,
    Method.time: estimators.time_correlation,
    Method.lms: estimators.least_mean_squares,
}


@dataclass(frozen=True)
class Identified:
    """The response's first sample lies `delay` later in the recording than in what was played."""

    response: Response
    delay: Seconds
    fit: Decibels  # The recording's power over that of what the response does not explain.


def identify_files(
    played: Path | str,
    recorded: Path | str,
    method: Method = Method.frequency,
    taps: int | None = None,
    sampling_rate: int | None = None,
    headerless: Headerless | None = None,
    channel: int | None = None,
) -> list[Identified]:
    """`identify_response` for `channel` of `recorded`, or each. Those played are averaged."""
    remedy = "Cut out the part with the measurement."
    sent, heard = (
        limited_info(f, LONGEST_RECORDING, remedy, headerless) for f in (played, recorded)
    )
    signal = read_audio(played, sent.sampling_rate, headerless=headerless).numpy()
    found = []
    for own in range(heard.num_channels) if channel is None else [channel]:
        samples = read_audio(recorded, heard.sampling_rate, channels=own, headerless=headerless)
        name = f"{recorded}" + f", channel {own}" * (heard.num_channels > 1)
        rates = sent.sampling_rate, heard.sampling_rate
        found.append(
            identify_response(signal, samples.numpy(), *rates, method, taps, sampling_rate, name)
        )
    return found


def identify_response(
    played: np.ndarray,
    recorded: np.ndarray,
    played_rate: int,
    recorded_rate: int,
    method: Method = Method.frequency,
    taps: int | None = None,
    sampling_rate: int | None = None,
    name: str = "the recording",
) -> Identified:
    """Identify from an excitation, or from speech on a close microphone, and its recording.

    Either signal (T,) may start first. The response has `taps` samples at `sampling_rate`, by
    default a second at the lower of the two rates, and starts 5 ms before its direct path.
    """
    rate = min(played_rate, recorded_rate) if sampling_rate is None else sampling_rate
    require_between("rate", rate, 1000, 192_000)
    for signal, own_rate, label in (
        (played, played_rate, f"what was played for {name}"),
        (recorded, recorded_rate, name),
    ):
        if len(signal) < _SHORTEST_RECORDING * own_rate or not np.std(signal) >= SILENT_RMS:
            raise InputError(
                f"Cannot use {label}: it is silent, or shorter than {_SHORTEST_RECORDING} s. "
                "Check the file and the microphone."
            )
    # At the rate of what was played, a period is a whole number of samples.
    sent = np.asarray(played, np.float64)
    centred = torch.from_numpy(np.asarray(recorded, np.float64) - np.mean(recorded))
    heard = resample(centred, recorded_rate, played_rate).numpy()
    delay = _find_delay(sent, heard, played_rate, name) - round(LEAD * played_rate)
    shared = min(len(sent), len(heard) - delay) - max(-delay, 0)
    period = _period(sent)
    most = min(shared // 2, period or shared, round(LONGEST_RESPONSE * played_rate))
    most = most * rate // played_rate
    taps = min(round(_DEFAULT_LENGTH * rate), most) if taps is None else taps
    if not 2 * LEAD * rate <= taps <= most:
        raise InputError(
            f"The response cannot have {taps} taps: with {name} it can have from "
            f"{round(2 * LEAD * rate)} to {most}. Change `taps`, or play and record for longer."
        )
    own_taps = -(-taps * played_rate // rate)

    sent_part, heard_part = _overlap(sent, heard, delay, own_taps, round(_FADE * played_rate))
    _check_bands(sent, sent_part, played_rate, min(rate, recorded_rate), name)
    # The last whole periods, by which the room has filled.
    periods = (shared - own_taps) // period if period else 0
    first = max(-delay, 0) + shared - periods * period
    if method is Method.frequency and periods > 0:
        steady = heard[delay + first :][: periods * period]
        samples = estimators.synchronous_average(sent[first:][:period], steady, own_taps)
    else:
        samples = _ESTIMATORS[method](sent_part, heard_part, own_taps)
    residue = heard_part - fftconvolve(sent_part, samples)[: len(heard_part)]
    fit = float(10 * np.log10(heard_part.var() / max(residue.var(), 1e-30)))
    _check_fit(recorded, fit, own_taps / shared, name)
    samples = resample(torch.from_numpy(samples), played_rate, rate).numpy() * played_rate / rate
    return Identified(Response(samples[:taps], rate, name), delay / played_rate, fit)


def _find_delay(played: np.ndarray, recorded: np.ndarray, rate: int, name: str) -> int:
    """The lag of the direct path, by a cross-correlation that gives each band an equal say."""
    size = next_fast_len(len(played) + len(recorded), real=True)
    # An abrupt start or end would correlate with any other.
    sent, heard = (
        rfft(x * tukey(len(x), 2 * _FADE * rate / len(x)), size) for x in (played, recorded)
    )
    cross = sent.conj() * heard
    level = uniform_filter1d(np.abs(cross), max(50 * size // rate, 1))
    lags = np.roll(irfft(cross / (level + 1e-4 * level.mean()), size), len(played))
    peak = int(np.abs(lags).argmax())
    around = lags[max(peak - round(_SURROUNDINGS * rate), 0) : peak + round(_SURROUNDINGS * rate)]
    if abs(lags[peak]) < _LEAST_PROMINENCE * around.std():
        raise _absent(name)
    start = max(peak - round(_EARLIEST_ARRIVAL * rate), 0)
    # Only what stands clear of the correlation's own noise can be an earlier arrival.
    early = lags[start : peak + 1]
    early = np.where(np.abs(early) > 5 * np.median(np.abs(around)) / 0.6745, early, 0)
    return start + Response(early, rate).direct_path - len(played)


def _period(played: np.ndarray) -> int:
    """The shortest period with which the signal repeats exactly, at least twice; or 0."""
    (sounding,) = np.nonzero(played)
    if sounding[-1] < len(played) * 0.75:
        return 0
    energies = np.cumsum(played**2)
    shifts = np.arange(1, len(played) // 2 + 1)
    products = correlate(played, played, method="fft")[len(played) - 1 + shifts]
    total = energies[-1 - shifts] + energies[-1] - energies[shifts - 1]
    (repeats,) = np.nonzero(total - 2 * products < 1e-7 * total)
    return int(shifts[repeats[0]]) if len(repeats) else 0


def _overlap(
    played: np.ndarray, recorded: np.ndarray, delay: int, taps: int, fade: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both signals over the time that they share, and then the decay, at one length."""
    late_start, length = max(-delay, 0), min(len(played) + taps, len(recorded) - delay)
    sent = np.pad(played, (0, taps))[late_start:length]
    heard = recorded[delay + late_start : delay + length]
    window = np.ones(len(sent))
    ramp = np.linspace(0, 1, min(max(fade, taps), len(sent) // 4))
    # Where one signal is cut off, the other holds sound that it does not account for.
    if late_start:
        window[: len(ramp)] = ramp
    if length < len(played) + taps // 2:
        window[-len(ramp) :] = ramp[::-1]
    return sent * window, heard * window


def _check_bands(
    played: np.ndarray, shared: np.ndarray, rate: int, lowest_rate: int, name: str
) -> None:
    """A part of a sweep fits well, but says nothing of the frequencies outside it."""
    edges = np.geomspace(_LOWEST_BAND, 0.45 * min(rate, lowest_rate), _BANDS + 1)
    whole, part = (
        np.histogram(rfftfreq(len(x), 1 / rate), edges, weights=np.abs(rfft(x)) ** 2 / len(x) ** 2)[
            0
        ]
        for x in (played, shared)
    )
    (lost,) = np.nonzero((part < _LOST_SHARE * whole) & (whole > _LOST_SHARE**2 * whole.max()))
    if len(lost):
        raise InputError(
            f"Cannot use {name}: it lacks the time when {edges[lost[0]]:.0f} to "
            f"{edges[lost[-1] + 1]:.0f} Hz were played. Record all of it."
        )


def _check_fit(recorded: np.ndarray, fit: Decibels, taps_per_sample: float, name: str) -> None:
    """A filter explains `taps_per_sample` of any signal by chance."""
    if flat_share(recorded) * len(recorded) > _FLAT_TOPS and fit < _EXACT_FIT:
        raise InputError(
            f"Cannot use {name}: it is clipped. Lower the volume or the microphone's gain, and "
            "record again."
        )
    if fit + 10 * np.log10(1 - taps_per_sample) < _LEAST_FIT:
        raise _absent(name)


def _absent(name: str) -> InputError:
    return InputError(
        f"What was played cannot be found in {name}. Check that the two files belong together, "
        "that the signal is louder than the noise, and that player and recorder share a clock."
    )
