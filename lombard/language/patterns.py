"""The notation of grammar files: one sentence pattern a line.

``(a | b)`` is a choice, ``[a]`` may be left out, and ``{a | b}`` is a choice whose words are
keywords. They nest. ``#`` at the start of a word begins a comment.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lombard.errors import InputError
from lombard.language.text import fold, split_words

MAX_SENTENCE_WORDS = 100
MAX_NESTING = 20

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_END = "the end of the line"
_TOKEN = re.compile(r"[()\[\]{}|]|[^\s()\[\]{}|]+")
_COMMENT = re.compile(r"(?:^|\s)#.*")
# Each of these would parse, and mean something other than its writer intended.
_MISREADINGS = {
    re.compile(r"[*+=<>$]"): "is not part of the notation, which has no rules and no repetition",
    re.compile(r"[)\]}]\?"): "is ambiguous: write an optional part as `[a]`, and leave out the `?`",
    re.compile(r"\w[(\[{]|[)\]}]\w"): "splits a word: write whole words, as in `(light | lights)`",
    re.compile(r"\w[,;]\w"): "joins two words: put a space between words, or `|` between choices",
}


@dataclass(frozen=True)
class Choice:
    """Any one of some sequences of words and further choices. A sequence may be empty."""

    options: tuple[tuple["str | Choice", ...], ...]


@dataclass(frozen=True)
class _Place:
    """A point in a pattern: the fewest and most words before it, and the keywords among them."""

    fewest: int = 0
    most: int = 0
    keywords: tuple[int, ...] = ()


class _PatternError(Exception):
    pass


_MOVING_KEYWORDS = (
    "keywords must have the same positions in every sentence, since they are scored by position. "
    "Make the sentences agree up to their last keyword, or remove the braces to score every word"
)


def parse_patterns(text: str, name: str) -> tuple[Choice, tuple[int, ...] | None]:
    """Return the choice between all the lines, and the positions of the keywords, if any."""
    lines = fold(text).split("\n")
    if any(line.strip() == "\\data\\" for line in lines):
        raise InputError(
            f"{name} is an ARPA language model, which is not the format of a grammar. "
            "Write one sentence pattern a line, such as `turn (left | right) [now]`."
        )
    patterns: list[tuple[Choice]] = []
    keywords: tuple[int, ...] = ()
    for number, commented in enumerate(lines, start=1):
        line = _COMMENT.sub("", commented)
        try:
            tokens = _tokens(line)
            if not tokens:
                continue
            pattern, end = _choice(iter(tokens), "", _Place())
            if end.fewest == 0:
                raise _PatternError("every part is optional. Make at least one word required")
            if patterns and end.keywords != keywords:
                raise _PatternError(_MOVING_KEYWORDS)
        except _PatternError as error:
            raise InputError(f"{name}, line {number}: {error}.") from None
        patterns.append((pattern,))
        keywords = end.keywords
    if not patterns:
        raise InputError(f"{name} has no sentences. Write one sentence pattern a line.")
    return Choice(tuple(patterns)), keywords or None


def _tokens(line: str) -> list[str]:
    for misreading, reason in _MISREADINGS.items():
        if found := misreading.search(line):
            raise _PatternError(f"`{found[0]}` {reason}")
    return [
        token
        for written in _TOKEN.findall(line)
        for token in ((written,) if written in "()[]{}|" else split_words(written))
    ]


def _choice(tokens: Iterator[str], opened: str, start: _Place) -> tuple[Choice, _Place]:
    """Parse up to the bracket that closes the last of those `opened`, or to the end of the line."""
    if len(opened) > MAX_NESTING:
        raise _PatternError(f"brackets nest more than {MAX_NESTING} deep. Use several lines")
    closer = _CLOSERS[opened[-1]] if opened else _END
    options: list[tuple[str | Choice, ...]] = [()] if closer == "]" else []
    ends = [start] * len(options)
    stop = "|"
    while stop == "|":
        option, end, stop = _sequence(tokens, opened, start)
        if stop not in ("|", closer):
            raise _PatternError(
                f"`{opened[-1]}` needs its `{closer}`" if opened else f"`{stop}` closes nothing"
            )
        if not option:
            raise _PatternError("a choice is empty. Write an optional part as `[a]`")
        options.append(option)
        ends.append(end)
    if len({end.keywords for end in ends}) > 1:
        raise _PatternError(_MOVING_KEYWORDS)
    fewest, most = min(end.fewest for end in ends), max(end.most for end in ends)
    return Choice(tuple(options)), _Place(fewest, most, ends[0].keywords)


def _sequence(
    tokens: Iterator[str], opened: str, place: _Place
) -> tuple[tuple[str | Choice, ...], _Place, str]:
    """Parse words and brackets, and return the token that stopped them too."""
    parts: list[str | Choice] = []
    for token in tokens:
        if token in ("|", *_CLOSERS.values()):
            return tuple(parts), place, token
        if token in _CLOSERS:
            choice, place = _choice(tokens, opened + token, place)
            parts.append(choice)
        else:
            place = _after_word(place, is_keyword="{" in opened)
            parts.append(token)
    return tuple(parts), place, _END


def _after_word(place: _Place, is_keyword: bool) -> _Place:
    if place.most == MAX_SENTENCE_WORDS:
        raise _PatternError(
            f"a sentence has more than {MAX_SENTENCE_WORDS} words. Give each sentence a line"
        )
    if is_keyword and place.fewest != place.most:
        raise _PatternError(_MOVING_KEYWORDS)
    keywords = (*place.keywords, place.most) if is_keyword else place.keywords
    return _Place(place.fewest + 1, place.most + 1, keywords)
