"""The Lombard effect of each speaker, from measures of the same sentences in both styles."""

from dataclasses import fields
from typing import NamedTuple

import numpy as np
import pandas as pd

from lombard.acoustics.effort.profile import ONSET, Change, Profile
from lombard.analysis.paired import paired_test


class Measure(NamedTuple):
    label: str
    unit: str
    change_unit: str  # `%` and `semitones` are of a ratio; any other is of a difference.
    field: str = ""  # In a `Change`.


MEASURES = {
    "level_db": Measure("Level", "dB", "dB", "gain"),
    "pitch_hz": Measure("Pitch", "Hz", "semitones", "pitch"),
    "tilt_db_per_octave": Measure("Spectral tilt", "dB/octave", "dB/octave", "tilt"),
    "f1_hz": Measure("F1", "Hz", "%", "f1"),
    "f2_hz": Measure("F2", "Hz", "%", "f2"),
    "vowel_ms": Measure("Vowel duration", "ms", "%", "vowels"),
    "consonant_ms": Measure("Consonant duration", "ms", "%", "consonants"),
    "syllables_per_second": Measure("Speech rate", "syllables/s", "%"),
    "glimpse_percent": Measure("Glimpse proportion", "%", "points"),
}
_TOKENS = {"vowel_ms": "vowels", "consonant_ms": "consonants"}


def measured(utterances: pd.DataFrame) -> list[str]:
    return [name for name in MEASURES if name in utterances and utterances[name].notna().any()]


def speaker_effects(utterances: pd.DataFrame) -> pd.DataFrame:
    """A row for each speaker, level of inducing noise and measure.

    `utterances` has speaker, sentence, style, noise_level and measures. A sentence counts only if
    its speaker says it in both styles.
    """
    names, item = measured(utterances), ["speaker", "sentence"]
    plain = utterances[utterances["style"] == "plain"].groupby(item)[names].mean()
    rows = []
    for level, own in utterances[utterances["style"] == "lombard"].groupby("noise_level"):
        lombard = own.groupby(item)[names].mean()
        for name in names:
            pairs = pd.concat({"plain": plain[name], "lombard": lombard[name]}, axis=1).dropna()
            for speaker, both in pairs.groupby("speaker"):
                before, after = both.mean()
                change = _change(before, after, MEASURES[name].change_unit)
                rows.append((speaker, level, name, len(both), before, after, change))
    columns = ["speaker", "noise_level", "measure", "sentences", "plain", "lombard", "change"]
    return pd.DataFrame(rows, columns=columns)


def _change(before: float, after: float, unit: str) -> float:
    if unit == "%":
        return 100 * (after / before - 1)
    return 12 * np.log2(after / before) if unit == "semitones" else after - before


def summarise_effects(utterances: pd.DataFrame, speakers: pd.DataFrame) -> pd.DataFrame:
    """For each level and measure: each style's mean over all its speech, and the paired change.

    The means of durations are over phones, and the others over utterances.
    """

    def pooled(own: pd.DataFrame, name: str) -> float:
        own = own.dropna(subset=name)
        return np.average(own[name], weights=own[_TOKENS[name]] if name in _TOKENS else None)

    rows, plain = [], utterances[utterances["style"] == "plain"]
    for (level, name), own in speakers.groupby(["noise_level", "measure"], sort=False):
        lombard = utterances.query("style == 'lombard' and noise_level == @level")
        means = {"plain": pooled(plain, name), "lombard": pooled(lombard, name)}
        test = paired_test(own["change"].to_numpy())._asdict()
        rows.append({"noise_level": level, "measure": name} | means | test)
    return pd.DataFrame(rows)


def fit_profile(speakers: pd.DataFrame, synthetic: bool) -> Profile | None:
    """At the highest level of noise. None unless every field of a `Change` was measured."""
    level = speakers["noise_level"].max()
    own = speakers[speakers["noise_level"] == level]
    changes = own.groupby(own["measure"].map(lambda name: MEASURES[name].field))["change"]
    names = [each.name for each in fields(Change)]
    if not set(names) <= set(changes.groups) or level <= ONSET:
        return None
    mean, spread = (table[names].fillna(0).round(3) for table in (changes.mean(), changes.std()))
    return Profile(Change(**mean), Change(**spread), float(level), synthetic)
