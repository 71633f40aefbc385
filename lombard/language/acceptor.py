"""Compile sentence patterns to their smallest deterministic acceptor, uniform over sentences."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from lombard.errors import InputError
from lombard.language.patterns import Choice

Arc = tuple[int, int, str, float]
Final = tuple[int, float]

MAX_ARCS = 20_000
# A short pattern can have an exponentially large acceptor, so the work is bounded as well.
_MAX_ARCS_VISITED = 50 * MAX_ARCS


class _State(NamedTuple):
    final: bool
    arcs: tuple[tuple[str, int], ...]


class _Builder:
    """Builds from the last word backwards, and stores equal states once.

    A state is thus one set of sentence endings, which makes the acceptor minimal as it grows.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.states: list[_State] = []
        self.sentences: list[int] = []
        self._numbers: dict[_State, int] = {}
        self._unions: dict[frozenset[int], int] = {}
        self._arcs_visited = 0

    def state(self, final: bool, arcs: Iterable[tuple[str, int]]) -> int:
        state = _State(final, tuple(sorted(arcs)))
        if state not in self._numbers:
            self._numbers[state] = len(self.states)
            self.states.append(state)
            self.sentences.append(final + sum(self.sentences[after] for _, after in state.arcs))
        return self._numbers[state]

    def prefix(self, part: str | Choice, rest: int) -> int:
        """The state that accepts `part` and then whatever `rest` accepts."""
        if isinstance(part, str):
            return self.state(False, [(part, rest)])
        starts = set()
        for option in part.options:
            start = rest
            for inner in reversed(option):
                start = self.prefix(inner, start)
            starts.add(start)
        return self.union(frozenset(starts))

    def union(self, members: frozenset[int]) -> int:
        if len(members) == 1:
            return min(members)
        if members not in self._unions:
            destinations = defaultdict(set)
            for member in members:
                self._arcs_visited += len(self.states[member].arcs)
                for word, after in self.states[member].arcs:
                    destinations[word].add(after)
            if self._arcs_visited > _MAX_ARCS_VISITED:
                raise _too_large(self.name)
            self._unions[members] = self.state(
                any(self.states[member].final for member in members),
                [(word, self.union(frozenset(after))) for word, after in destinations.items()],
            )
        return self._unions[members]


def uniform_acceptor(patterns: Choice, name: str) -> tuple[tuple[Arc, ...], tuple[Final, ...]]:
    """Return arcs and finals, with states numbered breadth first from 0.

    An arc's probability is its share of the sentences that pass through its source, so each
    sentence has the same probability, however many patterns allow it.
    """
    builder = _Builder(name)
    queue = [builder.prefix(patterns, builder.state(True, []))]
    numbers = {queue[0]: 0}
    arcs: list[Arc] = []
    finals: list[Final] = []
    for source, state in enumerate(queue):
        log_total = math.log(builder.sentences[state])
        if builder.states[state].final:
            finals.append((source, 0.0 - log_total))
        for word, after in builder.states[state].arcs:
            if after not in numbers:
                numbers[after] = len(queue)
                queue.append(after)
            share = math.log(builder.sentences[after]) - log_total
            arcs.append((source, numbers[after], word, share))
        if len(arcs) > MAX_ARCS:
            raise _too_large(name)
    return tuple(arcs), tuple(finals)


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is too large to search exactly: the limit is {MAX_ARCS:,} word arcs. "
        "Allow fewer words or fewer optional parts."
    )
