"""Numba's options for kernels, and a cache that notices an edit to any file that they may use."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numba import njit

Array: TypeAlias = np.ndarray

# For functions that allocate nothing: counting references to arrays would take half of their time.
INNER = {"_nrt": False}


def compiled(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        # Numba watches only the function's own file, but names its cache after the function.
        function.__qualname__ += f"_{_digest(function.__module__.split('.')[1])}"
        return njit(cache=True, nogil=True, fastmath={"contract"}, **options)(function)

    return decorate


@functools.cache
def _digest(package: str) -> str:
    here = Path(__file__)
    sources = [here, here.with_name("lanes.py"), *sorted(here.with_name(package).rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
