"""The one pass over a corpus's audio: it checks every cut, and measures what a scene needs."""

import hashlib
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean

import lhotse
import numpy as np
from lhotse.cut import Cut

from lombard.acoustics.levels import SILENT_RMS
from lombard.corpora.corpus import Corpus, Style, Utterance, with_fields
from lombard.corpora.loading import level_span, load_waveform
from lombard.corpora.problems import refuse, try_each
from lombard.errors import InputError, name_some
from lombard.units import Decibels, Seconds

LONGEST_UTTERANCE: Seconds = 60.0
# Lhotse pads a file that is up to 0.5 s shorter than its manifest. Its transforms need a little.
LENGTH_TOLERANCE: Seconds = 0.01


def measure_corpus(corpus: Corpus, sampling_rate: int) -> Corpus:
    """Store `audio_digest`, `rms` and `lombard_gain` on each cut, or name all the bad audio."""
    cuts, utterances = list(corpus.cuts), corpus.utterances
    if not cuts:
        raise InputError("The corpus has no utterances. Check `corpus.root`.")

    def measure(item: tuple[Cut, Utterance]) -> tuple[str, float]:
        return _digest_and_level(*item, sampling_rate)

    with _strict_lengths():
        results = try_each(measure, zip(cuts, utterances, strict=True))
    refuse(
        "Some audio cannot be used",
        [
            f"{cut.id}: {result}"
            for cut, result in zip(cuts, results, strict=True)
            if isinstance(result, InputError)
        ],
        "Put these right, or take them out of the corpus.",
    )
    digests, levels = zip(*(r for r in results if not isinstance(r, InputError)), strict=True)
    gains = lombard_gains(utterances, levels)
    return corpus.with_cuts(
        with_fields(cut, audio_digest=digest, rms=level, lombard_gain=gain)
        for cut, digest, level, gain in zip(cuts, digests, levels, gains, strict=True)
    )


def speaker_gains(utterances: Sequence[Utterance]) -> dict[str, Decibels]:
    """The mean gain of each speaker's Lombard speech, in a measured corpus."""
    gains = defaultdict(list)
    for each in utterances:
        if each.style is Style.lombard and each.lombard_gain:
            gains[each.speaker].append(20 * math.log10(each.lombard_gain))
    return {speaker: round(fmean(own), 3) for speaker, own in gains.items()}


def lombard_gains(utterances: Sequence[Utterance], levels: Sequence[float]) -> list[float]:
    """Mean RMS of Lombard over mean RMS of plain speech, within a speaker's recording session.

    Channels are kept apart. A session with no plain speech is compared with all of its speaker's
    plain speech. The gain of anything but Lombard speech is 1.
    """
    in_session = defaultdict(list)
    plain_of_speaker = defaultdict(list)
    for each, level in zip(utterances, levels, strict=True):
        in_session[each.speaker, each.channel, each.session, each.style].append(level)
        if each.style is Style.plain:
            plain_of_speaker[each.speaker, each.channel].append(level)

    gains: dict[tuple[object, ...], float] = {}
    without_plain = set()
    for (speaker, channel, session, style), session_levels in in_session.items():
        if style is not Style.lombard:
            continue
        plain = in_session.get((speaker, channel, session, Style.plain))
        if plain := plain or plain_of_speaker[speaker, channel]:
            gains[speaker, channel, session, style] = fmean(session_levels) / fmean(plain)
        else:
            without_plain.add(speaker if channel is None else f"{speaker} (channel {channel})")
    if without_plain:
        raise InputError(
            f"There is Lombard speech but no plain speech of {name_some(sorted(without_plain))}, "
            "so its gain cannot be measured. Give each speaker's plain recordings under the same "
            "speaker name, or leave `style` empty if the Lombard gain does not matter."
        )
    return [
        gains.get((each.speaker, each.channel, each.session, each.style), 1.0)
        for each in utterances
    ]


def _digest_and_level(cut: Cut, utterance: Utterance, sampling_rate: int) -> tuple[str, float]:
    if not cut.duration <= LONGEST_UTTERANCE:
        raise InputError(
            f"It lasts {cut.duration:g} s, and the limit is {LONGEST_UTTERANCE:g} s. "
            "Divide it into utterances with start and end times."
        )
    samples = np.ascontiguousarray(load_waveform(cut, sampling_rate).numpy())
    start, end = level_span(utterance, len(samples), sampling_rate)
    speech = samples[start:end].astype(np.float64)
    # A constant offset is as silent as zeros are.
    if speech.size == 0 or speech.std() < SILENT_RMS:
        raise InputError("It is silent.")
    level = math.sqrt(np.square(speech).mean())
    return hashlib.sha256(samples.data).hexdigest()[:32], level


@contextmanager
def _strict_lengths() -> Iterator[None]:
    before = lhotse.get_audio_duration_mismatch_tolerance()
    _set_tolerance(LENGTH_TOLERANCE)
    try:
        yield
    finally:
        _set_tolerance(before)


def _set_tolerance(tolerance: Seconds) -> None:
    with warnings.catch_warnings(action="ignore"):  # Lhotse advises against lowering it.
        lhotse.set_audio_duration_mismatch_tolerance(tolerance)
