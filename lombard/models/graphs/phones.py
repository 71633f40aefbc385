"""A grammar spelt out in phones that know their neighbours, across words and optional silences."""

import math
from collections import defaultdict
from typing import NamedTuple

from lombard.errors import InputError
from lombard.language.grammar import Grammar
from lombard.models.topology import SILENCE
from lombard.models.vocabulary import Vocabulary

EDGE = -1  # In a link, the start or the end of the utterance.
MOST_LINKS = 1_000_000
EVEN_CHANCE = 0.5  # Of a silence at either end; and between words, unless another is given.


class PhoneGraph(NamedTuple):
    """Nodes are (left, phone, right, slot, word); `word` is 0 unless the node begins one.

    Links are (node, node, log probability). In a sentence's graph, slots count the stretches that
    follow one another: 0 is the opening silence, 1 the first word, 2 the silence after it...
    """

    nodes: list[tuple[int, int, int, int, int]]
    links: list[tuple[int, int, float]]


def phone_graph(
    grammar: Grammar, vocabulary: Vocabulary, pause_chance: float = EVEN_CHANCE
) -> PhoneGraph:
    """Split each phone of `_spell_out` by its neighbours. Silence is the same in any context."""
    phones, steps = _spell_out(grammar, vocabulary, pause_chance)
    # Position EDGE is the last one.
    sounds = [SILENCE if vocabulary.whole_words else phone for phone, _, _ in phones] + [SILENCE]
    lefts, rights = ([set[int]() for _ in sounds] for _ in range(2))
    for before, after, _ in steps:
        lefts[after].add(sounds[before] if sounds[after] != SILENCE else SILENCE)
        rights[before].add(sounds[after] if sounds[before] != SILENCE else SILENCE)

    nodes: list[tuple[int, int, int, int, int]] = []
    by_left, by_right = (defaultdict[tuple[int, int], list[int]](list) for _ in range(2))
    by_left[EDGE, SILENCE] = by_right[EDGE, SILENCE] = [EDGE]
    for position, (phone, slot, word) in enumerate(phones):
        for left in sorted(lefts[position]):
            for right in sorted(rights[position]):
                by_left[position, left].append(len(nodes))
                by_right[position, right].append(len(nodes))
                nodes.append((left, phone, right, slot, word))

    links: list[tuple[int, int, float]] = []
    for before, after, score in steps:
        sources = by_right[before, sounds[after] if sounds[before] != SILENCE else SILENCE]
        targets = by_left[after, sounds[before] if sounds[after] != SILENCE else SILENCE]
        links += [(source, target, score) for source in sources for target in targets]
        _check_size(len(links), grammar)
    return PhoneGraph(nodes, links)


def _spell_out(
    grammar: Grammar, vocabulary: Vocabulary, pause_chance: float
) -> tuple[list[tuple[int, int, int]], list[tuple[int, int, float]]]:
    """Positions (phone, slot, word begun), in the order of the grammar's states, and steps."""
    phones: list[tuple[int, int, int]] = []
    steps: list[tuple[int, int, float]] = []
    arrivals, departures, pauses = defaultdict(list, {0: [EDGE]}), defaultdict(list), {}
    leaving = defaultdict(list)
    for source, destination, word, score in grammar.arcs:
        leaving[source].append((destination, word, score))
    for state, score in grammar.finals:
        departures[state].append((EDGE, score))

    for state in sorted({*leaving, *departures}):
        pauses[state] = len(phones)
        phones.append((SILENCE, 2 * state, 0))
        for destination, word, score in leaving[state]:
            number, ways = vocabulary.entries[word]
            for first, *rest in ways:
                departures[state].append((len(phones), score))
                phones.append((first, 2 * state + 1, number))
                for phone in rest:
                    steps.append((len(phones) - 1, len(phones), 0.0))
                    phones.append((phone, 2 * state + 1, 0))
                arrivals[destination].append(len(phones) - 1)

    for state, pause in pauses.items():
        _check_size(len(steps) + len(arrivals[state]) * len(departures[state]), grammar)
        steps += [(before, pause, math.log(EVEN_CHANCE)) for before in arrivals[state]]
        for after, score in departures[state]:
            # Whether a silence lies between two words is known only as it is left.
            chance = pause_chance if state > 0 and after != EDGE else EVEN_CHANCE
            steps.append((pause, after, score + math.log(chance / EVEN_CHANCE)))
            steps += [
                (before, after, score + math.log(1 - chance))
                for before in arrivals[state]
                if (before, after) != (EDGE, EDGE)
            ]
    return phones, steps


def _check_size(links: int, grammar: Grammar) -> None:
    if links > MOST_LINKS:
        raise InputError(
            f"The grammar of {len(grammar.words):,} words is too large to search exactly: it has "
            f"over {MOST_LINKS:,} links between phones. Give `language_model=FILE`, or "
            "`grammar=FILE` with patterns that allow fewer words to follow each word."
        )
