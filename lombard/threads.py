"""One setting, PyTorch's thread count, governs the Numba kernels too."""

import numba
import torch


def match_numba_threads() -> None:
    """Give the next parallel Numba kernel as many threads as PyTorch has."""
    numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
