"""A confidence interval for accuracy whose unit is the utterance."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

CONFIDENCE = 0.95
_UPPER_TAIL = (1 + CONFIDENCE) / 2


def accuracy_percent(scored: float, errors: float) -> float:
    return 100 * (scored - errors) / scored


def standard_error(scored: ArrayLike, errors: ArrayLike) -> float:
    """Of the accuracy in percent, over utterances; NaN for only one."""
    scored, errors = np.asarray(scored, np.float64), np.asarray(errors, np.float64)
    if len(scored) < 2:
        return math.nan
    residuals = errors - errors.sum() / scored.sum() * scored
    return float(100 * residuals.std(ddof=1) / math.sqrt(len(scored)) / scored.mean())


def accuracy_interval(scored: ArrayLike, errors: ArrayLike) -> tuple[float, float]:
    """Return a 95% interval, in percent, for the accuracy pooled over utterances.

    The words of an utterance fail together, so the variance is that of a ratio of sums over
    utterances: ``sum((errors - rate * scored)**2) / sum(scored)**2``. That alone collapses at 0%,
    at 100% and in small samples, so ``z**2 / 2`` utterances with every word right and as many with
    every word wrong (or as bad as the worst, given insertions) are added first. With one word an
    utterance, this is the Agresti-Coull interval, widened by Student's t for small samples.

    Args:
        scored: words scored in each utterance, at least one in all.
        errors: errors in each utterance.
    """
    scored, errors = np.asarray(scored, np.float64), np.asarray(errors, np.float64)
    accuracy = accuracy_percent(scored.sum(), errors.sum())
    beyond_wrong = errors[errors > scored]  # Insertions allow an accuracy below zero.
    floor = -math.inf if len(beyond_wrong) else 0.0

    # Weighted by length, because a few long utterances tell less than their words suggest.
    length = (scored**2).sum() / scored.sum()
    worst = beyond_wrong.max(initial=length)
    added = ndtri(_UPPER_TAIL) ** 2 / 2
    total = scored.sum() + 2 * added * length
    rate = (errors.sum() + added * worst) / total
    squares = math.fsum((errors - rate * scored) ** 2)  # Exact, so the same in any row order.
    squares += added * ((rate * length) ** 2 + (worst - rate * length) ** 2)

    quantile = stdtrit(total / length - 1, _UPPER_TAIL)
    centre, margin = 100 * (1 - rate), 100 * quantile * math.sqrt(squares) / total
    low = max(floor, min(centre - margin, accuracy))
    high = min(100.0, max(centre + margin, accuracy))
    return float(low), float(high)
