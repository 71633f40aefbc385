"""Does a simulated test give the accuracy of the real one? The speaker is the unit."""

import math
from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from lombard.analysis.paired import FEWEST_SPEAKERS
from lombard.analysis.summary import VARIANTS

CONFIDENCE = 0.9
SYSTEM = ["train_condition", *VARIANTS]
# With no difference in n words, one as likely as this many in n could well have been missed.
_UNSEEN_ERRORS = 3.0


class Verdict(Enum):
    MATCHES = "matches"
    DIFFERS = "differs"
    UNSURE = "too little data"


def mean_interval(values: np.ndarray) -> tuple[float, float]:
    """The mean, and half the width of its 90% interval by Student's t; NaN for too few."""
    if len(values) < FEWEST_SPEAKERS:
        return float(values.mean()), math.nan
    error = values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean()), float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * error)


def speaker_means(speakers: pd.DataFrame) -> pd.DataFrame:
    """From `summarise_speakers`: each cell's mean over speakers, with its 90% interval."""
    rows = []
    for cell, own in speakers.groupby([*SYSTEM, "test_condition", "snr_db"], sort=False):
        mean, half = mean_interval(own["accuracy"].to_numpy())
        rows.append((*cell, mean, mean - half, min(mean + half, 100.0)))
    return pd.DataFrame(
        rows,
        columns=[*SYSTEM, "test_condition", "snr_db", "accuracy", "accuracy_low", "accuracy_high"],
    )


def simulation_accuracy(real: float, simulated: float) -> float:
    """Equation 1 of Ogawa and Kobayashi (2009). 0 is perfect; NaN if nothing real is recognised."""
    return abs(real - simulated) / real if real > 0 else math.nan


def judge(real: float, difference: float, half_width: float, margin: float) -> Verdict:
    """Two one-sided tests at 5%: the whole interval must lie inside the margin, or outside it.

    Where `real` accuracy is itself within the margin of zero, any failure would match: none does.
    """
    if abs(difference) + half_width <= margin < real:
        return Verdict.MATCHES
    return Verdict.DIFFERS if abs(difference) - half_width > margin else Verdict.UNSURE


def compare(
    speakers: pd.DataFrame, simulations: Mapping[str, Sequence[str]], margin: float
) -> pd.DataFrame:
    """A row for each system and each simulation of a real condition, over the speakers of both."""
    rows = []
    for system, own in speakers.groupby(SYSTEM, sort=False):
        tests = dict(iter(own.groupby("test_condition")))
        for real, simulated in ((r, s) for r, names in simulations.items() for s in names):
            if real not in tests or simulated not in tests:
                continue
            both = tests[real].merge(tests[simulated], on="speaker", suffixes=("", "_simulated"))
            if both.empty:
                continue
            truth, guess = both["accuracy"], both["accuracy_simulated"]
            difference, half = mean_interval((guess - truth).to_numpy())
            half = float(np.maximum(half, 100 * _UNSEEN_ERRORS / both["words"].sum()))
            rows.append(
                dict(zip(SYSTEM, system, strict=True))
                | {
                    "real": real,
                    "simulated": simulated,
                    "speakers": len(both),
                    "real_accuracy": truth.mean(),
                    "simulated_accuracy": guess.mean(),
                    "difference": difference,
                    "difference_low": difference - half,
                    "difference_high": difference + half,
                    "simulation_accuracy": simulation_accuracy(truth.mean(), guess.mean()),
                    "verdict": judge(truth.mean(), difference, half, margin).value,
                }
            )
    return pd.DataFrame(rows)
