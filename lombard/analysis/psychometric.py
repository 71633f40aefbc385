"""Accuracy as a logistic function of SNR, and an effect as the decibels that it is worth."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from lombard.analysis.paired import resampled_interval, resampled_weights

FEWEST_SNRS = 4  # One more than a curve has parameters.
_MIDPOINTS, _WIDTHS = 240, 48
_ROWS_IN_CACHE = 4
# Points a decibel, and percent. Where a curve is flatter or lower, chance would decide a shift.
_LEAST_SLOPE, _LEAST_ACCURACY = 1.5, 5.0


class Curves(NamedTuple):
    """ceiling / (1 + exp((midpoint - SNR) / width)) in percent. Each field is a column (R, 1)."""

    ceiling: np.ndarray
    midpoint: np.ndarray
    width: np.ndarray

    def accuracy(self, snrs: np.ndarray) -> np.ndarray:
        return self.ceiling * expit((snrs - self.midpoint) / self.width)

    def snr(self, accuracies: np.ndarray) -> np.ndarray:
        """Infinite for an accuracy that the curve never has."""
        share = (accuracies / self.ceiling.clip(1e-9)).clip(0, 1)
        return self.midpoint + self.width * logit(share)


def fit_curves(snrs: np.ndarray, accuracies: np.ndarray) -> Curves:
    """Least squares for each row of accuracies (R, SNRs), on a grid, so that no fit can fail."""
    span = np.ptp(snrs)
    midpoints, widths = np.meshgrid(
        np.linspace(snrs.min() - 1.5 * span, snrs.max() + 0.5 * span, _MIDPOINTS),
        np.geomspace(span / 30, 1.5 * span, _WIDTHS),
    )
    shapes = expit((snrs[:, None] - midpoints.ravel()) / widths.ravel())
    norms = np.square(shapes).sum(0)

    def search(rows: np.ndarray) -> np.ndarray:
        products = rows @ shapes
        ceilings = (products / norms).clip(0, 100)
        best = (ceilings * (2 * products - ceilings * norms)).argmax(1)
        return np.stack([ceilings[range(len(rows)), best], midpoints.flat[best], widths.flat[best]])

    parts = np.array_split(accuracies, len(accuracies) // _ROWS_IN_CACHE + 1)
    return Curves(*np.hstack([search(rows) for rows in parts])[..., None])


class Shifts(NamedTuple):
    """For each SNR, in dB. NaN if the reference is flat or untested where it is as good."""

    shift: np.ndarray
    low: np.ndarray
    high: np.ndarray


def equivalent_shifts(snrs: np.ndarray, reference: np.ndarray, other: np.ndarray) -> Shifts:
    """How much more SNR the reference needs to be as accurate. Both are (speakers, SNRs)."""
    weights = resampled_weights(len(reference)) / len(reference)
    base, changed = (fit_curves(snrs, (weights @ each).clip(0)) for each in (reference, other))
    needed = base.snr(changed.accuracy(snrs))
    shifts, margin = needed - snrs, np.ptp(snrs) / 20
    known = (needed[0] >= snrs.min() - margin) & (needed[0] <= snrs.max() + margin)
    slopes = (base.accuracy(needed + 0.5) - base.accuracy(needed - 0.5))[0]
    known &= (slopes >= _LEAST_SLOPE) & (other.mean(0) >= _LEAST_ACCURACY)
    columns = shifts[0], *resampled_interval(shifts, len(reference))
    return Shifts(*(np.where(known, column, np.nan) for column in columns))
