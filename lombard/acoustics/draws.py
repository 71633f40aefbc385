"""Random choices that depend on a context and an utterance's id, and on nothing else."""

import functools
import hashlib
from collections.abc import Sequence

import numpy as np


def draw(utterances: tuple[str, ...], context: str, choices: int | np.ndarray) -> np.ndarray:
    """One whole number in [0, choices) for each utterance, as int64."""
    state = _keys(utterances) + np.uint64(_hash(context))
    # The output function of SplitMix64.
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
    return (state % np.asarray(choices, np.uint64)).astype(np.int64)


def ranks(keys: Sequence[str], context: str) -> np.ndarray:
    """Each key's place, from 0, in a shuffle that does not depend on the order of `keys`."""
    return draw(tuple(keys), context, 2**63 - 1).argsort().argsort()


@functools.lru_cache(maxsize=256)
def _keys(utterances: tuple[str, ...]) -> np.ndarray:
    return np.fromiter(map(_hash, utterances), np.uint64, len(utterances))


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def digest(*arrays: np.ndarray) -> str:
    """A fingerprint of the shapes and contents of what is drawn from."""
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(repr(array.shape).encode())
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()
