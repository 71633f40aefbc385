"""Japanese text to words and pronunciations, by MeCab and UniDic through fugashi."""

import functools
from collections.abc import Iterable
from typing import Any

from lombard.errors import InputError
from lombard.language.kana import kana_phones
from lombard.language.text import fold, split_words

JAPANESE = "japanese"
_ANALYSES, _MOST_VARIANTS = 8, 4
_SPOKEN_SIGNS = frozenset("%％&＆")
_SIGNS = ("補助記号", "空白")


def segment(text: str) -> tuple[str, ...]:
    """Split into UniDic's short units, without punctuation. White space is always a boundary."""
    parts = (word for token in fold(text).split() for word in _tagger()(token))
    # A lone ー or ッ counts as a sign, and belongs to the word before it.
    words: list[str] = []
    for part in parts:
        if part.feature.pos1 not in _SIGNS or part.surface in _SPOKEN_SIGNS:
            words += split_words(part.surface.replace("％", "%").replace("＆", "&"))
        elif words and kana_phones("ア" + part.surface):
            words[-1] += part.surface
    return tuple(words)


def pronunciations(word: str) -> tuple[tuple[str, ...], ...]:
    """How a word or phrase may be said, the likeliest first; nothing if a part has no reading.

    Out of context a spelling has several readings, so those of the dictionary are all kept.
    """
    if any(character.isdigit() or character in _SPOKEN_SIGNS for character in word):
        return ()  # The dictionary reads a few numbers, and those wrongly.
    ways = [kana_phones(word, as_spelt=True)]
    for rank, parts in enumerate(_tagger().nbestToNodeList(word, _ANALYSES)):
        if rank == 0 or len(parts) == 1:
            ways.append(_read(parts))
    return tuple(dict.fromkeys(way for way in ways if way))[:_MOST_VARIANTS]


def _read(parts: Iterable[Any]) -> tuple[str, ...] | None:
    said = (
        part.feature.pron or part.surface
        for part in parts
        if part.feature.pos1 not in _SIGNS or kana_phones("ア" + part.surface)
    )
    return kana_phones("".join(said))


@functools.cache
def _tagger() -> Any:
    try:
        import fugashi
        import unidic_lite
    except ImportError as error:
        raise InputError(
            "Japanese needs fugashi and its dictionary. Run: pip install 'lombard-asr[japanese]'"
        ) from error
    # Named, so that a full UniDic that is also installed cannot change the words.
    return fugashi.Tagger(f'-d "{unidic_lite.DICDIR}" -r "{unidic_lite.DICDIR}/mecabrc"')
