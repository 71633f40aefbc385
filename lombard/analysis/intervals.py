"""A confidence interval for accuracy whose unit is the utterance."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
_QUANTILE = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def accuracy_percent(scored: float, errors: float) -> float:
    return 100 * (scored - errors) / scored


def accuracy_interval(scored: ArrayLike, errors: ArrayLike) -> tuple[float, float]:
    """Return a 95% interval, in percent, for the accuracy pooled over utterances.

    The words of an utterance fail together, so the variance is that of a ratio of sums over
    utterances: ``sum((errors - rate * scored)**2) / sum(scored)**2``. That alone collapses at 0%,
    at 100% and in small samples, so ``z**2 / 2`` utterances with every word right and as many with
    every word wrong are added first. With one word an utterance, this is the Agresti-Coull
    interval.

    Args:
        scored: words scored in each utterance, at least one in all.
        errors: errors in each utterance.
    """
    scored, errors = np.asarray(scored, np.float64), np.asarray(errors, np.float64)
    accuracy = accuracy_percent(scored.sum(), errors.sum())
    floor = -math.inf if (errors > scored).any() else 0.0

    # Weighted by length, because a few long utterances tell less than their words suggest.
    length = (scored**2).sum() / scored.sum()
    added = _QUANTILE**2 / 2
    total = scored.sum() + 2 * added * length
    rate = (errors.sum() + added * length) / total
    squares = math.fsum((errors - rate * scored) ** 2)  # Exact, so the same in any row order.
    squares += added * length**2 * (rate**2 + (1 - rate) ** 2)

    centre, margin = 100 * (1 - rate), 100 * _QUANTILE * math.sqrt(squares) / total
    low = max(floor, min(centre - margin, accuracy))
    high = min(100.0, max(centre + margin, accuracy))
    return float(low), float(high)
