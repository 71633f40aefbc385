"""Undoing a microphone or a loudspeaker, as far as that is safe."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import fftconvolve
from scipy.signal.windows import tukey

from lombard.acoustics.room.response import Response
from lombard.units import Decibels, Seconds

REGULARISATION: Decibels = 30.0
_REACH: Seconds = 0.1


def inverse_filter(device: Response, regularisation: Decibels = REGULARISATION) -> Response:
    """conj(G) / (|G|² + ε), with ε `regularisation` below the mean of |G|².

    A frequency that the device hardly passes is then left weak, where 1 / G would turn it into
    noise. The device's delay is taken out, and the filter's time zero is its middle sample.
    """
    reach = round(_REACH * device.sampling_rate)
    size = next_fast_len(8 * (reach + len(device.samples)), real=True)
    spectrum = rfft(
        np.roll(np.pad(device.samples, (0, size - len(device.samples))), -device.direct_path)
    )
    power = np.abs(spectrum) ** 2
    inverse = irfft(spectrum.conj() / (power + power.mean() * 10 ** (-regularisation / 10)), size)
    samples = np.roll(inverse, reach)[: 2 * reach + 1] * tukey(2 * reach + 1, 0.5)
    return Response(samples, device.sampling_rate, f"The inverse of {device.name}")


def compensate(response: Response, device: Response) -> Response:
    """`response` without the colour of `device`."""
    inverse = inverse_filter(device.at_rate(response.sampling_rate))
    samples = fftconvolve(response.samples, inverse.samples)
    return Response(samples, response.sampling_rate, response.name)
