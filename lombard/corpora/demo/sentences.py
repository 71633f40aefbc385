"""Which sentences each speaker reads."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from lombard.corpora.demo.voice import Stream, random_stream
from lombard.language.grid import _WORDS_BY_CODE

# None shares a factor with the size of its slot, so successive speakers cut a deck at every place.
# They differ, or those who share decks would pair letters and digits alike.
_CUT_STEPS = (1, 3, 1, 7, 3, 3)


def draw_codes(seed: int, speaker: int, sentences: int) -> list[str]:
    """Distinct sentence codes that cover each slot evenly. Asking for more only appends."""
    dealt = zip(*(_deal(seed, speaker, slot) for slot in range(len(_WORDS_BY_CODE))), strict=True)
    codes: dict[str, None] = {}
    while len(codes) < sentences:
        codes["".join(next(dealt))] = None
    return list(codes)


def _deal(seed: int, speaker: int, slot: int) -> Iterator[str]:
    """One slot's symbols, a shuffled deck at a time.

    As many speakers as there are symbols share each deck and cut it at different places, so a
    word that one of them has not reached is read by another.
    """
    symbols = list(_WORDS_BY_CODE[slot])
    group, seat = divmod(speaker - 1, len(symbols))
    for deck in count():
        shared = random_stream(seed, Stream.DECKS, slot, group, deck)
        yield from np.roll(shared.permutation(symbols), -seat * _CUT_STEPS[slot])
