"""Numba's options for these kernels, and a cache that notices an edit to any of their files."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numba import njit

from lombard import lanes
from lombard.models.gmm import kernels

Array: TypeAlias = np.ndarray

# For functions that allocate nothing: counting references to arrays would take half of their time.
INNER = {"_nrt": False}

_SOURCES = [
    Path(lanes.__file__),
    Path(kernels.__file__),
    *sorted(Path(__file__).parent.glob("*.py")),
]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]


def compiled(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        # Numba watches only the function's own file, but names its cache after the function.
        function.__qualname__ += f"_{_DIGEST}"
        return njit(cache=True, nogil=True, fastmath={"contract"}, **options)(function)

    return decorate
