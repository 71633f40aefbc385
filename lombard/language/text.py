"""The one normalisation that transcripts, lexicons and grammars all pass through."""

import re
import unicodedata

# Editors add these unseen. The two zero-width joiners stay: they are spelling in many scripts.
_INVISIBLE = "\u00ad\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069"
_TYPOGRAPHY = str.maketrans(
    {"\u2019": "'", "\u2010": "-", "\u2011": "-", "\u200b": " ", "\ufeff": None}
    | dict.fromkeys(_INVISIBLE)
)
_SPOKEN_PUNCTUATION = "#%&@"
# A marker such as [noise] is not the word "noise", and neither -5 nor .5 is 5.
_KEEPS_ITS_PUNCTUATION = re.compile(r"\[\w+\]|(?<!\.)[-.]\d(?:.*\w)?")


def fold(text: str) -> str:
    """Return `text` in lower case and NFC, with plain apostrophes and no invisible marks."""
    return unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY).lower())


def split_words(text: str) -> tuple[str, ...]:
    """Split at white space into folded words, without the punctuation around each."""
    words = (_strip_punctuation(token) for token in fold(text).split())
    return tuple(word for word in words if word)


def _strip_punctuation(token: str) -> str:
    if token.isalnum():
        return token
    spoken = [index for index, character in enumerate(token) if not _is_silent(character)]
    if not spoken:
        return ""
    start, end = spoken[0], spoken[-1] + 1
    kept = _KEEPS_ITS_PUNCTUATION.match(token, start - 1) if start else None
    if kept:
        start, end = start - 1, max(end, kept.end())
    return token[start:end]


def _is_silent(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in _SPOKEN_PUNCTUATION
