"""Convolution by FFT with responses whose spectra are kept between calls."""

import numpy as np
import torch
from torch import Tensor

# A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
_CPU_SAMPLES_AT_ONCE = 2**19


class Convolution:
    """Impulse responses (N, L) whose sample `lead` is time zero."""

    def __init__(self, responses: Tensor, lead: int) -> None:
        self._responses = {responses.device: responses}
        self._lead = lead
        self._last_spectra: tuple[tuple[int, int, torch.device], Tensor] | None = None

    def __call__(self, waveforms: Tensor, choices: np.ndarray | None = None) -> Tensor:
        """Waveforms (B, T) through responses `choices` (B,), or the first; the first T samples."""
        (count, width), device = waveforms.shape, waveforms.device
        if device not in self._responses:
            self._responses[device] = next(iter(self._responses.values())).to(device)
        responses = self._responses[device][:, : self._lead + width]
        # What wraps around may land before time zero, since that is dropped.
        size = _fast_size(width + max(self._lead, responses.shape[1] - self._lead))
        index = None
        if choices is not None and len(responses) > 1:
            index = torch.from_numpy(choices).to(device, non_blocking=True)

        def convolve(rows: slice) -> Tensor:
            if index is None:
                filters = self._spectra(responses[:1], size)
            elif len(responses) > count:
                filters = torch.fft.rfft(responses[index[rows]], size, norm="forward")
            else:
                filters = self._spectra(responses, size).index_select(0, index[rows])
            spectra = torch.fft.rfft(waveforms[rows], size).mul_(filters)
            return torch.fft.irfft(spectra, size, norm="forward")[:, self._lead :][:, :width]

        if not waveforms.is_cpu:
            return convolve(slice(None))
        convolved = torch.empty_like(waveforms)
        step = max(1, _CPU_SAMPLES_AT_ONCE // size)
        for first in range(0, count, step):
            convolved[first : first + step] = convolve(slice(first, first + step))
        return convolved

    def _spectra(self, responses: Tensor, size: int) -> Tensor:
        key, last = (size, responses.numel(), responses.device), self._last_spectra
        if last is None or last[0] != key:
            last = self._last_spectra = key, torch.fft.rfft(responses, size, norm="forward")
        return last[1]


def _fast_size(samples: int) -> int:
    """The least FFT size of at least `samples` that is a power of two times a small number."""
    return min(odd << ((samples - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15, 25))
