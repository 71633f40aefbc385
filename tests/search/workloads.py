"""Seeded graphs for the tests and the benchmark, some with the shapes of Grid's."""

import math
import random

from lombard.search.graphs import Arc, Graphs

COLUMNS = 512
# The phones in each word of Grid's six slots: command, colour, preposition, letter, digit, adverb.
SLOTS = (
    (3, 2, 4, 3),
    (3, 4, 3, 3),
    (2, 2, 2, 3),
    (1, 2, 2, 2, 1, 2, 2, 2, 1, 2, 2, 2, 2, 2, 1, 2, 3, 2, 2, 2, 2, 2, 3, 2, 2),
    (4, 3, 2, 3, 3, 3, 4, 5, 2, 3),
    (4, 2, 4, 3),
)


def random_graph(rng, states, columns, arcs_per_state=3):
    """Any shape at all: cycles, parallel arcs, dead ends, forbidden arcs, arcs into the start."""
    arcs = [Arc(rng.randrange(states - 1), states - 1, -1, -1, rng.gauss(0, 1)) for _ in range(3)]
    for _ in range(states * arcs_per_state):
        source, destination = rng.randrange(states - 1), rng.randrange(states - 1)
        score = -math.inf if rng.random() < 0.05 else rng.gauss(0, 1)
        arcs.append(Arc(source, destination, rng.randrange(columns), rng.randrange(9), score))
    return arcs


def chain(labels):
    """Left to right: one state with a loop for each label."""
    half = math.log(0.5)
    arcs = [Arc(s + loop, s + 1, c, 0, half) for s, c in enumerate(labels) for loop in (0, 1)]
    return [*arcs, Arc(len(labels), len(labels) + 1, -1, -1)]


def sausage(slots):
    """One word from each slot. A word is its states' labels; entering word w emits w + 1."""
    half = math.log(0.5)
    arcs, ends, state = [], [0], 0
    for slot in slots:
        starts, ends = ends, []
        for w, labels in slot.items():
            arcs += [Arc(s, state + 1, labels[0], w + 1, half) for s in starts]
            arcs += [
                Arc(state + i, state + i + 1, labels[i], 0, half) for i in range(1, len(labels))
            ]
            arcs += [Arc(state + i + 1, state + i + 1, c, 0, half) for i, c in enumerate(labels)]
            state += len(labels)
            ends.append(state)
    return [*arcs, *(Arc(s, state + 1, -1, -1) for s in ends)]


def transcripts(count, seed=0):
    """Graphs of 58 states, the size of a Grid sentence's."""
    rng = random.Random(seed)
    return Graphs.from_arcs(chain(rng.choices(range(COLUMNS), k=56)) for _ in range(count))


def grammar(seed=0):
    """A graph of 391 states and 1,158 arcs, shaped like Grid's grammar between two silences."""
    rng = random.Random(seed)
    words = [[3 * phones for phones in slot] for slot in SLOTS]
    slots = [
        {w: rng.choices(range(COLUMNS), k=states) for w, states in enumerate(slot)}
        for slot in [[4], *words, [4]]
    ]
    repeat_silence = Arc(4, 2, slots[0][0][1], 0, math.log(0.5))
    return Graphs.from_arcs([[*sausage(slots), repeat_silence]])
