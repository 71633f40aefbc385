"""The room tools on real rooms, speech and noise: `python -m benchmarks.rooms`.

Recordings are simulated from real responses, so that the right answer is known.
"""

import time
import warnings
from pathlib import Path

import numpy as np
import torch
from scipy.signal import fftconvolve

from benchmarks.measure import real_data
from lombard.acoustics.audio import read_audio
from lombard.acoustics.room.excitation import Excitation, make_excitation
from lombard.acoustics.room.identification import Identified, Method, identify_response
from lombard.acoustics.room.measurement import broadband_figures
from lombard.acoustics.room.response import Response
from lombard.acoustics.room.synthesis import extract_parameters, synthesise_responses
from lombard.acoustics.rooms import read_rooms
from lombard.acoustics.snr import estimate_snr, segmental_snr

RATE, TAPS, SECONDS, SPEECH_BAND = 16000, 2048, 20, (100, 4000)
SNRS = (5, 10, 15, 20, 25)


def aachen(data: Path) -> list[Response]:
    return read_rooms(data / "rooms/aachen")


def pyrato_figures(response: Response) -> dict[str, float]:
    """By the same method: noise subtracted, the integral truncated, and its tail made up."""
    import pyfar
    import pyrato

    signal = pyfar.Signal(response.samples, response.sampling_rate)
    with warnings.catch_warnings(action="ignore"):
        curve = pyrato.edc.energy_decay_curve_chu_lundeby(signal)
        if np.isnan(curve.time).all():  # Its regression fails on the driest booth.
            curve = pyrato.edc.energy_decay_curve_chu(signal)
        fit = pyrato.parameters.reverberation_time_linear_regression
        figures = {name: fit(curve, name.upper()) for name in ("t20", "t30", "edt")}
        figures["c50"] = pyrato.parameters.clarity(curve, 50)
        figures["d50"] = pyrato.parameters.definition(curve, 50)
    return {name: value.item() for name, value in figures.items()}


def first_taps(response: Response) -> np.ndarray:
    resampled = response.at_rate(RATE)
    return resampled.samples[resampled.direct_path - 40 :][:TAPS]


def record(played: np.ndarray, response: np.ndarray, delay: int, snr: float = 30) -> np.ndarray:
    """A negative `delay` means that the recorder started late."""
    heard = np.pad(fftconvolve(played, response), (max(delay, 0), 0))[max(-delay, 0) :]
    noise = np.random.default_rng(0).standard_normal(len(heard))
    return heard + noise * heard.std() * 10 ** (-snr / 20)


def misfit(found: Identified, truth: np.ndarray, delay: int, band: tuple = (0, RATE)) -> float:
    """Normalised error in dB within `band`. The delay that was found counts too."""
    placed = np.pad(found.response.samples, (0, RATE - len(found.response.samples)))
    placed = np.roll(placed, round(found.delay * RATE) - delay)
    ours, true = (np.fft.rfft(each, RATE)[slice(*band)] for each in (placed, truth))
    return 20 * np.log10(np.linalg.norm(ours - true) / np.linalg.norm(true))


def speech(data: Path, count: int) -> list[torch.Tensor]:
    return [read_audio(f, RATE) for f in sorted((data / "grid/audio/s1").iterdir())[-count:]]


def blind_errors(clips: list[torch.Tensor], noise: torch.Tensor, snr: float) -> np.ndarray:
    errors, starts = [], np.random.default_rng(0)
    for clip in clips:
        stretch = noise[starts.integers(len(noise) - len(clip)) :][: len(clip)]
        found = segmental_snr(clip[None], stretch[None], torch.tensor([len(clip)]), RATE)
        errors.append(estimate_snr(clip + stretch * 10 ** ((found - snr) / 20), RATE) - snr)
    return np.array(errors)


def _identification(data: Path) -> bool:
    signals = {kind.name: make_excitation(kind, RATE) for kind in Excitation}
    signals["speech"] = torch.cat(speech(data, 7)).numpy()[: SECONDS * RATE]
    print("| Worst error of 17 rooms, longest time | " + " | ".join(Method.__members__) + " |")
    met = True
    for name, played in signals.items():
        band, cells = SPEECH_BAND if name == "speech" else (0, RATE), []
        for method in Method:
            errors, times = [], []
            for truth in map(first_taps, aachen(data)):
                recorded, start = record(played, truth, 5000), time.perf_counter()
                found = identify_response(played, recorded, RATE, RATE, method, TAPS + 64)
                times.append(time.perf_counter() - start)
                errors.append(misfit(found, truth, 5000, band))
            cells.append(f"{max(errors):.0f} dB, {max(times):.2f} s")
            met &= max(errors) < (-10 if name == "speech" else -20) and max(times) < 2
        print(f"| {name}, {len(played) / RATE:.0f} s | {' | '.join(cells)} |")
    return met


def _figures(data: Path) -> bool:
    against_pyrato, against_source = [], []
    for response in aachen(data):
        ours, theirs = broadband_figures(response), pyrato_figures(response)
        times = [abs(getattr(ours, name) / theirs[name] - 1) for name in ("t20", "t30", "edt")]
        against_pyrato.append((max(times), abs(ours.c50 - theirs["c50"])))
        for each in map(broadband_figures, synthesise_responses(extract_parameters(response), 15)):
            against_source.append(
                (each.t30 / ours.t30 - 1, each.c50 - ours.c50, each.drr - ours.drr)
            )
    peer, source = np.max(against_pyrato, axis=0), np.abs(against_source).max(0)
    print(f"From pyrato, at most: times {peer[0]:.1%}, C50 {peer[1]:.2f} dB")
    print(
        f"Imitations, at most: T30 {source[0]:.1%}, C50 {source[1]:.2f} dB, DRR {source[2]:.2f} dB"
    )
    return bool((peer < (0.05, 0.5)).all() and (source < (0.1, 1, 1)).all())


def _blind_snr(data: Path) -> bool:
    print("| Blind SNR: mean error ± deviation | " + " | ".join(f"{s} dB" for s in SNRS) + " |")
    clips, met = speech(data, 100), True
    for name in ("boiler.wav", "street_cars.flac", "street_tram.flac", "train.ogg", "babble.ogg"):
        errors = [blind_errors(clips, read_audio(data / "noise" / name, RATE), s) for s in SNRS]
        print(f"| {name} | " + " | ".join(f"{e.mean():.1f} ± {e.std():.1f}" for e in errors) + " |")
        met &= all(abs(each.mean()) < 2 for each in errors)
    return met


if __name__ == "__main__":
    results = [part(real_data()) for part in (_identification, _figures, _blind_snr)]
    raise SystemExit(0 if all(results) else "MISSED a target")
