"""Tests and intervals whose unit is the speaker."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

FEWEST_SPEAKERS, FEWEST_TO_RESAMPLE = 3, 5
_RESAMPLES = 1000
_UPPER_TAIL = 0.975


class Paired(NamedTuple):
    """Of each speaker's change. With too few speakers, or no spread, the test's fields are NaN."""

    speakers: int
    change: float
    standard_error: float
    low: float  # 95%
    high: float
    t: float
    p_greater: float  # One-sided.
    p: float


def paired_test(changes: np.ndarray) -> Paired:
    """Student's t-test that the mean change is zero."""
    count, mean = len(changes), float(np.mean(changes)) if len(changes) else math.nan
    if count < FEWEST_SPEAKERS or np.ptp(changes) < 1e-9:
        return Paired(count, mean, *[math.nan] * 6)
    error = float(np.std(changes, ddof=1)) / math.sqrt(count)
    half, t = float(stdtrit(count - 1, _UPPER_TAIL)) * error, mean / error
    greater, either = float(stdtr(count - 1, -t)), 2 * float(stdtr(count - 1, -abs(t)))
    return Paired(count, mean, error, mean - half, mean + half, t, greater, either)


def groups_differ(first: Paired, second: Paired) -> float:
    """Welch's two-sided p that two groups of speakers change by the same amount."""
    parts = np.square([first.standard_error, second.standard_error])
    freedom = parts.sum() ** 2 / (parts**2 / [first.speakers - 1, second.speakers - 1]).sum()
    return 2 * float(stdtr(freedom, -abs(first.change - second.change) / math.sqrt(parts.sum())))


def resampled_weights(speakers: int) -> np.ndarray:
    """How often (1 + resamples, speakers) each is drawn. The first row is the sample itself."""
    chances = np.full(speakers, 1 / speakers)
    drawn = np.random.default_rng(0).multinomial(speakers, chances, _RESAMPLES)
    return np.vstack([np.ones(speakers), drawn])


def resampled_interval(values: np.ndarray, speakers: int) -> tuple[np.ndarray, np.ndarray]:
    """95% limits along the first axis, of values made with `resampled_weights`; NaN for too few.

    Plain percentiles are too narrow for few speakers, so they are widened as Student's t is.
    """
    if speakers < FEWEST_TO_RESAMPLE:
        return np.full(values.shape[1:], math.nan), np.full(values.shape[1:], math.nan)
    tail = ndtr(-math.sqrt(speakers / (speakers - 1)) * stdtrit(speakers - 1, _UPPER_TAIL))
    low = np.quantile(values[1:], tail, axis=0, method="lower")
    return low, np.quantile(values[1:], 1 - tail, axis=0, method="higher")
