"""One setting, PyTorch's thread count, governs the Numba kernels too."""

from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def one_thread() -> Iterator[None]:
    """For FFTs and dot products, whose rounding on a CPU depends on the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
