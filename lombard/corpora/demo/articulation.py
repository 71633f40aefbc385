"""From timed phones to what the tract does: formant tracks, and the sources that are sounding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lombard.corpora.demo.phones import Manner, Phone, Spectrum
from lombard.corpora.demo.prosody import Segment
from lombard.corpora.demo.voice import Voice
from lombard.units import Decibels, Seconds

_NEUTRAL = np.array([500.0, 1500.0, 2500.0])
_TOKEN_SPREAD = np.array([0.05, 0.035, 0.025])
_ASPIRATION: Decibels = -21
_BURST: Seconds = 0.02
OFF: Decibels = -120


@dataclass(frozen=True)
class Gesture:
    """A stretch of steady sources, which lasts until the next one starts.

    `closure` runs from 0 (open mouth) to 1 (sound passes through the throat's walls only).
    The level of `noise` changes by `decay` from start to end.
    """

    start: Seconds
    voicing: Decibels = OFF
    aspiration: Decibels = OFF
    closure: float = 0.0
    nasality: float = 0.0
    noise: Decibels = OFF
    spectrum: Spectrum = ()
    decay: Decibels = 0.0


def plan_gestures(
    segments: Sequence[Segment], voice: Voice, rng: np.random.Generator
) -> list[Gesture]:
    """The sources of a whole utterance, in order."""
    gestures = []
    for segment in segments:
        phone = segment.phone
        if phone is None:
            gestures.append(Gesture(segment.start))
            continue
        voicing = OFF if phone.voicing is None else phone.voicing + segment.level
        if phone.place is None:
            closure = 0.25 if phone.manner is Manner.APPROXIMANT else 0.0
            # The level sags through a syllable.
            gestures += [
                Gesture(segment.start + part * segment.duration, voicing + sag, closure=closure)
                for part, sag in (
                    (0.0, 0.5),
                    (0.5, -0.5),
                    (0.75, -3.0 if segment.ends_word else -1),
                )
            ]
        elif phone.noise is None:
            gestures.append(Gesture(segment.start, voicing, closure=0.55, nasality=1.0))
        else:
            noise = phone.noise + segment.level / 2 + voice.frication + rng.normal(0, 2)
            gestures += _obstruent(segment, phone, voicing, noise, phone.place.noise, rng)
    return gestures


def _obstruent(
    segment: Segment,
    phone: Phone,
    voicing: Decibels,
    noise: Decibels,
    spectrum: Spectrum,
    rng: np.random.Generator,
) -> list[Gesture]:
    voicing += rng.uniform(-6, 2)  # English obstruents are often half devoiced.
    if phone.manner is Manner.FRICATIVE:
        return [Gesture(segment.start, voicing, closure=0.8, noise=noise, spectrum=spectrum)]

    release = _release(segment, phone)
    closed = Gesture(segment.start, voicing, closure=1.0)
    if phone.manner is Manner.AFFRICATE:
        return [closed, Gesture(release, voicing, closure=0.8, noise=noise, spectrum=spectrum)]
    if segment.ends_word:
        noise -= rng.uniform(0, 12)  # A final stop may be barely released.
    burst = Gesture(release, voicing, closure=0.5, noise=noise, spectrum=spectrum, decay=-8)
    if phone.voicing is not None or release + _BURST >= segment.end:
        return [closed, burst]
    aspiration = _ASPIRATION + segment.level - (8 if segment.ends_word else 0)
    breath = Gesture(
        release + _BURST, aspiration=aspiration, noise=noise - 6, spectrum=spectrum, decay=-12
    )
    return [closed, burst, breath]


def _release(segment: Segment, phone: Phone) -> Seconds:
    """When the constriction opens: at the burst, or else at the end."""
    share = phone.release / phone.duration
    if segment.ends_word and phone.manner is Manner.STOP:
        share *= 0.6
    return segment.end - share * segment.duration


def formant_tracks(
    segments: Sequence[Segment], voice: Voice, times: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """F1 to F3 in hertz at evenly spaced `times`, as (times, 3)."""
    targets = [_targets(segment, voice, rng) for segment in segments]
    knots: list[tuple[Seconds, np.ndarray]] = []
    for index, segment in enumerate(segments):
        phone = segment.phone
        if phone is None:
            continue
        first, last = targets[index]
        if phone.place is None:
            # A transition takes about the same time however long the vowel is.
            lead = min(0.045, 0.35 * segment.duration)
            tail = min(0.03, 0.3 * segment.duration)
            knots += [(segment.start + lead, first), (segment.end - tail, last)]
            continue
        locus = np.array(phone.place.locus)
        yielding = np.array(phone.place.yielding) + rng.normal(0, 0.08)
        entering = locus + yielding * (targets[index - 1][1] - locus)
        leaving = locus + yielding * (targets[index + 1][0] - locus)
        knots.append((segment.start, entering))
        if phone.manner is Manner.NASAL:
            knots += [(segment.start + 0.01, first), (segment.end - 0.01, last)]
        knots.append((_release(segment, phone), leaving))

    knot_times, values = zip(*knots, strict=True)
    tracks = np.stack([np.interp(times, knot_times, row) for row in np.transpose(values)], axis=1)
    # Sluggish articulators undershoot the targets of short phones.
    sluggishness = rng.uniform(0.005, 0.012) / (times[1] - times[0])
    return voice.formant_scale * gaussian_filter1d(tracks, sluggishness, axis=0, mode="nearest")


def _targets(segment: Segment, voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """This token's formants at its start and at its end, as (2, 3)."""
    phone = segment.phone
    if phone is None:
        return np.stack([_NEUTRAL, _NEUTRAL])
    targets = np.array([phone.start, phone.end]) * voice.accent[segment.name]
    targets *= np.exp(_TOKEN_SPREAD * rng.standard_normal(3))
    if phone.manner is Manner.VOWEL:
        targets += rng.uniform(0, 0.15) * (_NEUTRAL - targets)
    if phone.place is None:
        targets[:, 0] *= voice.opening
    return targets
