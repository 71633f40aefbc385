"""Which sentences each speaker reads."""

from collections.abc import Iterator
from itertools import count

from lombard.corpora.demo.voice import Stream, random_stream
from lombard.language.grid import _WORDS_BY_CODE

# Shares no factor with the size of any slot, so successive speakers cut a deck at every place.
_CUT_STEP = 7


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
        order = random_stream(seed, Stream.SENTENCES, slot, group, deck).permutation(len(symbols))
        for position in range(len(symbols)):
            yield symbols[order[(position + seat * _CUT_STEP) % len(symbols)]]
