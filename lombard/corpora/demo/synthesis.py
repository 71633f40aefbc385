"""A source-filter synthesiser of Grid sentences, in plain and Lombard style."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy.fft import irfft, next_fast_len, rfftfreq
from scipy.ndimage import gaussian_filter1d

from lombard.corpora.demo.articulation import Gesture, formant_tracks, plan_gestures
from lombard.corpora.demo.prosody import Segment, pitch_contour, plan_segments
from lombard.corpora.demo.tract import HOP, SAMPLING_RATE, amplify, glottal_source, resonate
from lombard.corpora.demo.voice import Voice, in_noise
from lombard.language.grid import GRID_LEXICON
from lombard.language.lexicon import Lexicon
from lombard.units import Decibels, Hertz, Seconds

_Level = TypeVar("_Level", Decibels, np.ndarray)

_FRAME: Seconds = HOP / SAMPLING_RATE
_PLAIN_RMS = 0.009  # Leaves room for the peaks of the loudest Lombard speech.
_ROOM_RMS = 4e-5
_HIGHEST_PEAK = 0.99
_TREBLE_LOSS = (0.21, 0.58, 0.21)  # 5 dB at 4 kHz, 16 dB at 8 kHz.
_CLOSED_CORNER: Hertz = 100
_FOURTH_FORMANT: Hertz = 3450
_FORMANT_SPACING: Hertz = 1000


@dataclass(frozen=True)
class Speech:
    """Float32 samples within ±1 at `SAMPLING_RATE`, and the segments that cover them exactly."""

    waveform: np.ndarray
    segments: tuple[Segment, ...]


def synthesise(
    words: Sequence[str],
    voice: Voice,
    lombard: bool,
    rng: np.random.Generator,
    lexicon: Lexicon = GRID_LEXICON,
) -> Speech:
    """Speak words whose phones are among `PHONES`. Each draw from `rng` is a different reading."""
    if lombard:
        voice = in_noise(voice)
    segments = plan_segments(words, voice, rng, lexicon)
    gestures = plan_gestures(segments, voice, rng)
    times = (np.arange(round(segments[-1].end / _FRAME)) + 0.5) * _FRAME

    waveform = _laryngeal_sound(segments, gestures, voice, times, rng)
    for gesture, following in pairwise(gestures):
        if gesture.spectrum:
            start, end = (round(g.start * SAMPLING_RATE) for g in (gesture, following))
            waveform[start:end] += _frication(gesture, end - start, voice, rng)

    rms = _PLAIN_RMS * _amplitude(voice.level + rng.uniform(-1.2, 1.2))
    waveform *= rms / np.sqrt(np.mean(waveform**2))
    waveform += _ROOM_RMS * rng.standard_normal(len(waveform), dtype=np.float32)
    waveform *= min(1.0, _HIGHEST_PEAK / np.abs(waveform).max())
    return Speech(waveform.astype(np.float32), tuple(segments))


def _amplitude(level: _Level) -> _Level:
    return 10 ** (level / 20)


def _laryngeal_sound(
    segments: Sequence[Segment],
    gestures: Sequence[Gesture],
    voice: Voice,
    times: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Voicing and breath, as they sound after the whole tract."""
    owner = np.searchsorted([gesture.start for gesture in gestures], times, side="right") - 1

    def track(values: list[float], smoothing: Seconds) -> np.ndarray:
        return gaussian_filter1d(np.array(values)[owner], smoothing / _FRAME, mode="nearest")

    # Smoothing a root of the amplitude keeps a vowel from spilling into the closure beside it.
    voicing = track([_amplitude(gesture.voicing / 2) for gesture in gestures], 0.007) ** 2
    aspiration = track([_amplitude(gesture.aspiration) for gesture in gestures], 0.004)
    closure = track([gesture.closure for gesture in gestures], 0.005)
    # The velum is slow, so vowels beside a nasal are nasalised too.
    nasality = track([gesture.nasality for gesture in gestures], 0.025)

    frequencies = _with_upper_formants(formant_tracks(segments, voice, times, rng), voice)
    bandwidths = 50 + 0.03 * frequencies + 8e-6 * frequencies**2
    bandwidths[:, 1:3] *= (1 + 1.2 * nasality + closure)[:, None]
    bandwidths[:, 0] += 120 * nasality * (1 - nasality) + 20

    open_corner = voice.tilt_corner * rng.lognormal(0, 0.15)
    corner = open_corner * (_CLOSED_CORNER / open_corner) ** closure
    pitch = pitch_contour(segments, voice, times, rng)
    pulses = glottal_source(pitch, voice.open_quotient * rng.lognormal(0, 0.03), corner)
    voiced = _at_level(_through_tract(pulses, frequencies, bandwidths), voicing)

    bandwidths[:, 0] += 300  # An open glottis damps F1.
    breath = _through_tract(rng.standard_normal(len(pulses)), frequencies, bandwidths)
    breath_level = aspiration + voicing * (1 - closure) * _amplitude(voice.breathiness)
    return voiced + _at_level(breath, breath_level)


def _with_upper_formants(lower: np.ndarray, voice: Voice) -> np.ndarray:
    """Add fixed formants up to half the sampling rate, without which the treble would vanish."""
    scale = voice.formant_scale * voice.upper_formant_scale
    fourth = _FOURTH_FORMANT * scale
    room = SAMPLING_RATE / 2 - fourth
    count = round(room / (_FORMANT_SPACING * scale) + 0.5)
    upper = fourth + np.arange(count) * room / (count - 0.5)
    return np.hstack([lower, np.broadcast_to(upper, (len(lower), count))])


def _through_tract(
    source: np.ndarray, frequencies: np.ndarray, bandwidths: np.ndarray
) -> np.ndarray:
    # A real tract loses more treble than a chain of resonators does.
    return np.convolve(resonate(source, frequencies, bandwidths), _TREBLE_LOSS, "same")


def _at_level(signal: np.ndarray, rms: np.ndarray) -> np.ndarray:
    """Give an unbroken signal this RMS in each frame, whatever the gain of the tract there."""
    frames = signal.reshape(-1, HOP)
    power = np.einsum("ij,ij->i", frames, frames) / HOP
    return amplify(signal, rms / np.sqrt(gaussian_filter1d(power, 0.007 / _FRAME)))


def _frication(gesture: Gesture, length: int, voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """Noise made at a constriction, which only the cavity in front of it shapes."""
    size = next_fast_len(length, real=True)
    corners, levels = np.transpose(gesture.spectrum)
    corners = corners * voice.formant_scale * rng.lognormal(0, 0.05)
    levels = levels + rng.normal(0, 2, len(levels))
    shape = _amplitude(np.interp(rfftfreq(size, 1 / SAMPLING_RATE), corners, levels))
    noise = irfft(shape * np.exp(2j * np.pi * rng.random(len(shape))), size)[:length]

    position = (np.arange(length) + 0.5) / length
    # A burst starts at once and dies away; a fricative swells and fades.
    edges = (0, 0.03, 0.97, 1) if gesture.decay else (0, 0.3, 0.85, 1)
    noise *= np.interp(position, edges, (0.1, 1, 1, 0.1)) * _amplitude(gesture.decay * position)
    return noise * _amplitude(gesture.noise) / np.sqrt(np.mean(noise**2))
