"""The graphs against which a network learns. Their labels are its outputs."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.language.grammar import sentence_grammar
from lombard.models.gmm.tree import Tree
from lombard.models.graphs.phones import EDGE, EVEN_CHANCE
from lombard.models.graphs.states import StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.models.neural.system import ACOUSTIC_SCALE
from lombard.models.topology import EXIT, SILENCE
from lombard.models.transitions import estimate_transitions
from lombard.models.vocabulary import Vocabulary
from lombard.search.graphs import FINAL_LABEL, Arc, Graphs

BLANK = SILENCE
PAUSE_CHANCE = 0.1  # Between two words.

Transcripts = Sequence[Sequence[str]]


class Targets(NamedTuple):
    tree: Tree
    transitions: Tensor  # For a search, whose scores are `ACOUSTIC_SCALE` times as large.
    outputs: Tensor  # As `NetworkHmm.outputs`.
    transcripts: Graphs
    denominator: Graphs | None  # None for CTC, whose outputs sum to one over all its paths.


def mmi_targets(transcripts: Transcripts, vocabulary: Vocabulary, trained: Transcripts) -> Targets:
    """An output for each state of each phone. The denominator is the phone bigram of `trained`."""
    tree = Tree.monophones(len(vocabulary.phones), vocabulary.speech_states)
    states = StateGraphs.compile(map(sentence_grammar, transcripts), vocabulary, PAUSE_CHANCE)
    tied = TiedGraphs.of(states, tree, sentences=False)
    weighted = tied.weighted(estimate_transitions(tree), grammar_weight=1)
    labelled = weighted.with_labels(tied.leaf_labels(), weighted.score)
    outputs = torch.arange(len(tree)).expand(2, -1)
    return Targets(
        tree,
        ACOUSTIC_SCALE * estimate_transitions(tree),
        outputs,
        labelled,
        _bigram_graph(_count_pairs(trained, vocabulary), tree),
    )


def _count_pairs(transcripts: Transcripts, vocabulary: Vocabulary) -> dict[int, dict[int, float]]:
    """How often each phone follows each, with pronunciations and pauses at their chances."""
    pairs: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    junctions = Counter(
        pair for words in transcripts for pair in itertools.pairwise(["", *words, ""])
    )
    for (first, second), count in junctions.items():
        befores, afters = (vocabulary.entries[w][1] if w else [(EDGE,)] for w in (first, second))
        pause = PAUSE_CHANCE if first and second else EVEN_CHANCE
        share = count / len(befores) / len(afters)
        for before, after in itertools.product(befores, afters):
            pairs[before[-1]][after[0]] += share * (1 - pause)
            pairs[before[-1]][SILENCE] += share * pause
            pairs[SILENCE][after[0]] += share * pause
            for phone, following in itertools.pairwise(after):
                pairs[phone][following] += share
    return pairs


def _bigram_graph(pairs: dict[int, dict[int, float]], tree: Tree) -> Graphs:
    """State n + 1 is entered with output n."""
    firsts, final = tree.first_roots.tolist(), len(tree) + 1
    moves, arcs = estimate_transitions(tree).tolist(), []
    for phone, counts in pairs.items():
        source, leaving = (
            (0, 0) if phone == EDGE else (firsts[phone + 1], moves[firsts[phone + 1] - 1][EXIT])
        )
        for following, count in counts.items():
            label = FINAL_LABEL if following == EDGE else firsts[following]
            score = leaving + math.log(count / sum(counts.values()))
            arcs.append(Arc(source, final if following == EDGE else label + 1, label, 0, score))
        for state in range(firsts[phone], source) if phone != EDGE else ():
            for label, score in enumerate(moves[state][:EXIT], start=firsts[phone]):
                arcs += [Arc(state + 1, label + 1, label, 0, score)] * (score > -math.inf)
    return Graphs.from_arcs([arcs])


def ctc_targets(transcripts: Transcripts, vocabulary: Vocabulary) -> Targets:
    """An output for each phone, and the blank. In a search, a phone's later states take either."""
    tree = Tree.monophones(len(vocabulary.phones), vocabulary.speech_states)
    outputs = torch.stack([tree.leaf_phones, tree.leaf_phones * (tree.leaf_states == 0)])
    graphs = Graphs.from_arcs(_ctc_arcs(words, vocabulary) for words in transcripts)
    return Targets(tree, estimate_transitions(tree), outputs, graphs, None)


def _ctc_arcs(words: Sequence[str], vocabulary: Vocabulary) -> list[Arc]:
    """Every pronunciation of the words, with optional blanks; two equal phones need one between."""
    labels = [BLANK, BLANK]  # Of the start, and of the first blank.
    links, ends = [(0, 1)], [0, 1]
    for word in words:
        onward = []
        for way in vocabulary.entries[word][1]:
            last = ends
            for phone in way:
                state = len(labels)
                links += [(before, state) for before in last if labels[before] != phone]
                links.append((state, state + 1))
                labels += [phone, BLANK]
                last = [state, state + 1]
            onward += last
        ends = onward
    links += [(state, state) for state in range(1, len(labels))]
    arcs = [Arc(before, after, labels[after]) for before, after in links]
    return arcs + [Arc(state, len(labels), FINAL_LABEL) for state in ends]
