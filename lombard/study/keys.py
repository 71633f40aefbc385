"""Names for cached work, made from everything that decides its result."""

import functools
import hashlib
from pathlib import Path

import numba
import numpy
import torch

import lombard

# These cannot change a recogniser, what it hears, or what is measured with it.
_ONLY_PRESENT = {"cli", "report"}


def key_of(*parts: object) -> str:
    """A digest of `parts`, whose `repr` must be complete, and of the code that will use them."""
    return hashlib.sha256(ascii((_code(), parts)).encode()).hexdigest()[:32]


@functools.cache
def _code() -> str:
    package = Path(lombard.__file__).parent
    digest = hashlib.sha256(repr([each.__version__ for each in (torch, numba, numpy)]).encode())
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in _ONLY_PRESENT:
            digest.update(path.read_bytes())
    return digest.hexdigest()
