"""What a recogniser may hear: weighted acceptors over words."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING, read_text
from lombard.language.acceptor import Arc, Final, uniform_acceptor
from lombard.language.patterns import Choice, parse_patterns

MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Grammar:
    """An acceptor with no empty arcs, which starts in state 0.

    An arc is (source, destination, word, log probability) and a final is (state, log
    probability). `keyword_positions` index the words of a sentence that are scored; with None,
    all of them are.
    """

    arcs: tuple[Arc, ...]
    finals: tuple[Final, ...]
    keyword_positions: tuple[int, ...] | None = None

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted({word for _, _, word, _ in self.arcs}))

    def accepts(self, words: Iterable[str]) -> bool:
        states = {0}
        for word in words:
            states = {after for state in states for after in self._next.get((state, word), ())}
        return any(state in states for state, _ in self.finals)

    @cached_property
    def _next(self) -> dict[tuple[int, str], list[int]]:
        destinations = defaultdict(list)
        for source, destination, word, _ in self.arcs:
            destinations[source, word].append(destination)
        return destinations

    def to_json(self) -> dict[str, Any]:
        positions = self.keyword_positions
        return {
            "arcs": [list(arc) for arc in self.arcs],
            "finals": [list(final) for final in self.finals],
            "keyword_positions": None if positions is None else list(positions),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Grammar":
        positions = stored["keyword_positions"]
        return cls(
            tuple(tuple(arc) for arc in stored["arcs"]),
            tuple(tuple(final) for final in stored["finals"]),
            None if positions is None else tuple(positions),
        )


def word_grammar(words: Iterable[str]) -> Grammar:
    """Any one of `words`, each as likely as the others."""
    vocabulary = _vocabulary(words)
    share = -math.log(len(vocabulary))
    return Grammar(tuple((0, 1, word, share) for word in vocabulary), ((1, 0.0),))


def loop_grammar(words: Iterable[str]) -> Grammar:
    """One or more of `words`. After each, the end is as likely as any one word."""
    first = word_grammar(words)
    share = -math.log(len(first.words) + 1)
    return Grammar(first.arcs + tuple((1, 1, word, share) for word in first.words), ((1, share),))


def command_grammar(commands: Iterable[Sequence[str]]) -> Grammar:
    """Any one of the commands, each as likely as the others."""
    choice = Choice(tuple(sorted(set(map(tuple, commands)))))
    return Grammar(*uniform_acceptor(choice, "The list of commands"))


def sentence_grammar(words: Sequence[str]) -> Grammar:
    """Exactly this transcript."""
    arcs = tuple((index, index + 1, word, 0.0) for index, word in enumerate(words))
    return Grammar(arcs, ((len(arcs), 0.0),))


def pattern_grammar(text: str, name: str = "grammar") -> Grammar:
    """Every sentence that the patterns in `text` allow, each as likely as the others.

    `lombard.language.patterns` describes the notation. `name` starts every error message.
    """
    patterns, keyword_positions = parse_patterns(text, name)
    return Grammar(*uniform_acceptor(patterns, name), keyword_positions)


def load_grammar(path: Path, encoding: str = DEFAULT_ENCODING) -> Grammar:
    """Read a file of sentence patterns; see `pattern_grammar`."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes for a grammar. A grammar "
            "is a list of sentence patterns, not an ARPA language model; merge similar sentences "
            "with `(a | b)`."
        )
    return pattern_grammar(read_text(path, encoding), str(path))


def _vocabulary(words: Iterable[str]) -> list[str]:
    vocabulary = sorted(set(words))
    if not vocabulary:
        raise InputError("A grammar needs at least one word. Check that the transcripts have text.")
    return vocabulary
