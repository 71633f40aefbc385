"""One setting, PyTorch's thread count, governs the Numba kernels too."""

import numba
import torch


def match_numba_threads() -> int:
    """Give the next parallel Numba kernel as many threads as PyTorch has, and say how many."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    # Starting Numba's pool resets the count of the OpenMP runtime that it shares with PyTorch.
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
    return numba.get_num_threads()
