"""The graph of a large vocabulary, down to phones, composed by kaldifst as Kaldi does.

Costs are natural logarithms. Label 0 is no symbol, so phones count from 1.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import kaldifst

from lombard.language.ngram import END, NEVER, START, Ngram, NgramModel
from lombard.models.dictation.fst_arrays import Fst
from lombard.models.graphs.phones import EVEN_CHANCE
from lombard.models.topology import SILENCE
from lombard.models.vocabulary import Vocabulary

# A model with no more pairs of history and word than this gets an arc for each, and so is exact.
MOST_EXACT_ARCS = 100_000
_NATS = -math.log(10)


class PhoneFst(NamedTuple):
    """Input label n is the phone in context `windows[n]`, if that has three entries."""

    fst: Fst
    windows: list[list[int]]


def word_fst(model: NgramModel, words: tuple[str, ...], insertion_penalty: float = 0.0) -> Fst:
    """G, over the places of `words`. Its back-off arcs read the label after the last word.

    A search may take such an arc even where the longer n-gram exists, as in Kaldi, and so give
    a sentence a little more than its probability.
    """
    labels = {word: label for label, word in enumerate(words) if label}
    labels = {word: labels[word] for word in model.words}
    histories = [(START,), (), *(ngram[:-1] for ngram in model.probabilities)]
    heard = {START, *labels}
    states = {
        h: n for n, h in enumerate(h for h in dict.fromkeys(histories) if heard.issuperset(h))
    }

    def arc(history: Ngram, read: int, written: int, log10: float, after: Ngram) -> str:
        # A history that nothing follows is backed off from at once.
        after = after[max(len(after) - model.order + 1, 0) :]
        while after not in states:
            after, log10 = after[1:], log10 + model.backoffs.get(after, 0.0)
        cost = _NATS * log10 + insertion_penalty * bool(written)
        return f"{states[history]} {states[after]} {read} {written} {cost}"

    exact = len(states) * len(labels) <= MOST_EXACT_ARCS
    entries: Iterable[tuple[Ngram, float]] = model.probabilities.items()
    lines = []
    if exact:
        entries = (((*h, word), model.log10(h, word)) for h in states for word in (*labels, END))
    else:
        lines = [arc(h, len(words), 0, model.backoffs.get(h, 0.0), h[1:]) for h in states if h]
    for ngram, log10 in entries:
        history, word = ngram[:-1], ngram[-1]
        if history in states and log10 > NEVER:
            if word in labels:
                lines.append(arc(history, labels[word], labels[word], log10, ngram))
            elif word == END:
                lines.append(f"{states[history]} {_NATS * log10}")
    return _compile(lines, "ilabel")


def phone_fst(words: Fst, vocabulary: Vocabulary, pause_chance: float) -> PhoneFst:
    """C ∘ min(det(L ∘ G)), which does not depend on the tree."""
    first_mark = len(vocabulary.phones) + 1
    entries = list(_marked_entries(vocabulary, first_mark))
    joined = kaldifst.compose(_lexicon_fst(entries, vocabulary, first_mark, pause_chance), words)
    kaldifst.determinize_star(joined, use_log=True)
    kaldifst.minimize_encoded(joined)
    marks = range(first_mark, max(first_mark, *(phones[-1] for _, phones in entries)) + 1)
    fst, windows = kaldifst.compose_context(list(marks), 3, 1, joined)
    return PhoneFst(fst, windows)


def _marked_entries(
    vocabulary: Vocabulary, first_mark: int
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Homophones, and pronunciations that start another, end in marks that set them apart."""
    ways = [(word, way) for word, own in vocabulary.entries.values() for way in own]
    starts = Counter(way[:length] for _, way in ways for length in range(1, len(way) + 1))
    marked: Counter[tuple[int, ...]] = Counter()
    for word, way in ways:
        marked[way] += 1
        mark = (first_mark + marked[way],) * (starts[way] > 1)
        yield word, (*(phone + 1 for phone in way), *mark)


def _lexicon_fst(
    entries: list[tuple[int, tuple[int, ...]]],
    vocabulary: Vocabulary,
    backoff_mark: int,
    pause_chance: float,
) -> Fst:
    """L, with optional silence before, between and after the words."""
    start, after_word, before_word, end = range(4)
    even, silence = -math.log(EVEN_CHANCE), SILENCE + 1
    lines = [f"{after_word} {even}", f"{end}"]
    for state, chance in ((start, EVEN_CHANCE), (after_word, pause_chance)):
        lines += [
            f"{state} {state} {backoff_mark} {len(vocabulary.words)}",
            f"{state} {before_word} 0 0 {-math.log(1 - chance)}",
            f"{state} {before_word} {silence} 0 {-math.log(chance)}",
            f"{state} {end} {silence} 0 {even}",
        ]
    newest = end
    for word, (*leading, last) in entries:
        source, output = before_word, word
        for phone in leading:
            newest += 1
            lines.append(f"{source} {newest} {phone} {output}")
            source, output = newest, 0
        lines.append(f"{source} {after_word} {last} {output}")
    return _compile(lines, "olabel")


def _compile(lines: list[str], sort_type: str) -> Fst:
    fst = kaldifst.compile("\n".join(lines), keep_state_numbering=True)
    fst.start = 0
    kaldifst.arcsort(fst, sort_type=sort_type)
    return fst
