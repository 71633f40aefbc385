"""Three ways to fit a filter h of `taps` samples so that recorded ≈ played * h.

Each takes float64 signals (T,) of one length and rate, in which the response starts at lag 0.
"""

import math

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d
from scipy.signal import correlate
from scipy.signal.windows import hann
from scipy.sparse.linalg import LinearOperator, cg

# Frequencies that are played this far below the mean power are taken as not passed.
_FLOOR = 1e-5
_WINDOW_TAPS, _OVERLAPS = 8, 4
_LMS_BINS = 9
_LMS_UPDATES, _LMS_FEWEST_PASSES, _LMS_STEPS = 600, 8, (0.8, 0.02)


def time_correlation(played: np.ndarray, recorded: np.ndarray, taps: int) -> np.ndarray:
    """Solve the Wiener-Hopf equations: autocorrelation * h = cross-correlation.

    Conjugate gradients take a few FFTs a step, where Levinson's recursion takes taps² in all.
    """
    zero = len(played) - 1
    own = correlate(played, played, method="fft")[zero : zero + taps]
    cross = correlate(recorded, played, method="fft")[zero : zero + taps]
    own[0] *= 1 + _FLOOR
    size = next_fast_len(2 * taps, real=True)

    def spectrum(lags: np.ndarray) -> np.ndarray:
        return 2 * rfft(lags, size).real - lags[0]

    def filter_by(gains: np.ndarray) -> LinearOperator:
        return LinearOperator((taps, taps), lambda h: irfft(rfft(h, size) * gains, size)[:taps])

    smooth = spectrum(own * np.linspace(1, 0, taps, endpoint=False))
    return cg(filter_by(spectrum(own)), cross, M=filter_by(1 / smooth), rtol=1e-8, maxiter=200)[0]


def frequency_correlation(played: np.ndarray, recorded: np.ndarray, taps: int) -> np.ndarray:
    """Divide the cross-spectrum by the power spectrum, both averaged as Welch does."""
    hop = next_fast_len(_WINDOW_TAPS * taps // _OVERLAPS, real=True)
    window = hann(_OVERLAPS * hop, sym=False)
    sent, heard = (
        rfft(
            np.lib.stride_tricks.sliding_window_view(np.pad(x, len(window)), len(window))[::hop]
            * window
        )
        for x in (played, recorded)
    )
    response = _divide((sent.conj() * heard).sum(0), (np.abs(sent) ** 2).sum(0), len(window))
    # Two windows overlap less at a longer lag, which would shorten the decay.
    overlap = irfft(np.abs(rfft(window)) ** 2, len(window))
    return response[:taps] * overlap[0] / overlap[:taps]


def synchronous_average(period: np.ndarray, recorded: np.ndarray, taps: int) -> np.ndarray:
    """Frequency-domain correlation of one period with the mean of whole periods of `recorded`."""
    sent, heard = rfft(period), rfft(recorded.reshape(-1, len(period)).mean(0))
    return _divide(sent.conj() * heard, np.abs(sent) ** 2, len(period))[:taps]


def _divide(cross: np.ndarray, power: np.ndarray, size: int) -> np.ndarray:
    return irfft(cross / (power + _FLOOR * power.mean()), size)


def least_mean_squares(played: np.ndarray, recorded: np.ndarray, taps: int) -> np.ndarray:
    """Block LMS by overlap-save, normalised at each frequency so that coloured signals converge.

    It goes through the recording several times, with a step that shrinks.
    """
    size = 2 * (block := next_fast_len(taps, real=True))
    blocks = math.ceil(len(played) / block)
    extra = blocks * block - len(played)
    history = np.pad(played, (block, extra))
    sent = rfft(np.lib.stride_tricks.sliding_window_view(history, size)[::block])
    wanted = np.pad(recorded, (0, extra)).reshape(blocks, block)
    power = np.abs(sent) ** 2
    # A block's own power keeps a loud one stable, and the mean keeps a quiet one from adding noise.
    # The mean is smoothed, or the chance dips of a signal that repeats would make it diverge.
    mean = uniform_filter1d(power.mean(0), _LMS_BINS)
    gains = sent.conj() / (power + mean + _FLOOR * power.mean())
    passes = max(math.ceil(_LMS_UPDATES / blocks), _LMS_FEWEST_PASSES)
    weights, error = np.zeros(size), np.zeros(size)
    for step in np.geomspace(*_LMS_STEPS, passes):
        for index in range(blocks):
            error[block:] = wanted[index] - irfft(sent[index] * rfft(weights), size)[block:]
            weights[:taps] += step * irfft(gains[index] * rfft(error), size)[:taps]
    return weights[:taps]
