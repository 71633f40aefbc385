import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
import torch

from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.language.grammar import loop_grammar, pattern_grammar, sentence_grammar
from lombard.models import alignment
from lombard.models.alignment import align
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.gmm.system import Hmm
from lombard.models.gmm.tree import Tree
from lombard.models.graphs.merging import merge_tied_states
from lombard.models.graphs.phones import EDGE, phone_graph
from lombard.models.graphs.states import StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.models.topology import EXIT
from lombard.models.transitions import estimate_transitions
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import total_score

LEXICON = {"a": (("x",),), "b": (("y", "z"), ("z",)), "c": (("x", "y", "x"),)}
VOCABULARY = Vocabulary.of(LEXICON)
MARGINS = (4, 16)
TREE = Tree.monophones(4)


def spelt_out(words):
    """Every way to say `words`, as (left, phone, right) with silence 0."""
    for ways in itertools.product(*(LEXICON[word] for word in words)):
        for pauses in itertools.product(([], [0]), repeat=len(words) + 1):
            phones = list(pauses[0])
            for way, pause in zip(ways, pauses[1:], strict=True):
                phones += [VOCABULARY.phones.index(phone) for phone in way] + pause
            triples = zip([0, *phones], phones, [*phones[1:], 0], strict=False)
            yield tuple(triple if triple[1] else (0, 0, 0) for triple in triples)


def paths(graph):
    onward = defaultdict(list)
    for source, target, score in graph.links:
        onward[source].append((target, score))

    def walk(node, taken, total):
        for target, score in onward[node]:
            if target == EDGE:
                yield taken, total + score
            else:
                yield from walk(target, (*taken, graph.nodes[target]), total + score)

    return walk(EDGE, (), 0.0)


def test_the_paths_are_every_way_to_say_every_sentence_with_true_contexts():
    sentences = [("a", "b"), ("c", "b"), ("a", "b", "a"), ("c", "b", "a")]
    found = sorted(
        (
            tuple(VOCABULARY.words[node[4]] for node in nodes if node[4]),
            tuple(node[:3] for node in nodes),
            round(score, 6),
        )
        for nodes, score in paths(phone_graph(pattern_grammar("(a|c) b\n(a|c) b a"), VOCABULARY))
    )
    assert found == sorted(
        (words, phones, round(math.log(0.25 * 0.5 ** (len(words) + 1)), 6))
        for words in sentences
        for phones in spelt_out(words)
    )


@pytest.mark.parametrize("pause_chance", [0.5, 0.02])
def test_the_probabilities_of_all_lengths_add_up_to_one(pause_chance):
    states = StateGraphs.compile([sentence_grammar(["c", "a"])], VOCABULARY, pause_chance)
    graphs = TiedGraphs.of(states, TREE, sentences=True).weighted(estimate_transitions(TREE), 1.0)
    totals = total_score(graphs, torch.zeros(400, 400, graphs.num_columns), torch.arange(400))
    assert totals.logsumexp(0).item() == pytest.approx(0, abs=1e-4)
    assert totals.isfinite().nonzero()[0] == VOCABULARY.fewest_frames(["c", "a"]) == 12


def test_a_grammar_too_large_to_search_is_refused():
    vocabulary = Vocabulary.of({f"w{n}": (("x", "y"),) for n in range(5000)})
    with pytest.raises(InputError, match="5,000 words is too large"):
        phone_graph(loop_grammar(vocabulary.lexicon), vocabulary)


@pytest.mark.parametrize("grammar", [loop_grammar("abc"), pattern_grammar("(a|b|c) (b|c)\nc a")])
@pytest.mark.parametrize("seed", range(3))
def test_merging_tied_states_changes_no_best_path(grammar, seed):
    whole, generator = StateGraphs.compile([grammar], VOCABULARY), torch.Generator()
    generator.manual_seed(seed)
    # Every state of phone x asks about one neighbour.
    sides = torch.tensor([-1] * 5 + [0, seed % 2 * 2, 2] + [-1] * 12)
    sets = torch.rand(20, 4, generator=generator) < 0.5
    roots = torch.tensor([*range(14), 5, 5, 6, 6, 7, 7])
    tree = Tree(sides, sets, torch.tensor([0] * 5 + [14, 16, 18] + [0] * 12), roots)
    means = torch.randn(len(tree), 2, generator=generator)
    mixtures = Mixtures(torch.ones(len(tree)), means, means * 0 + 0.1, torch.ones(17).long())
    hmm = Hmm(tree, estimate_transitions(tree), mixtures)
    frames = Frames.of(torch.randn(30, 25, 2, generator=generator).unbind())
    merged = merge_tied_states(whole, tree.leaves_of(whole.contexts))
    before, after = (
        align(hmm, TiedGraphs.of(g, tree, False), frames, 1.0) for g in (whole, merged)
    )
    assert merged.graphs.num_states < 0.7 * whole.graphs.num_states
    assert after.totals.equal(before.totals)
    assert after.moves.equal(before.moves)


def sharp_model(device):
    """Tied state s makes the frame (s,)."""
    means = torch.arange(len(TREE), dtype=torch.float32)[:, None]
    mixtures = Mixtures(torch.ones(len(TREE)), means, means * 0 + 0.01, torch.ones(14).long())
    return Hmm(TREE, estimate_transitions(TREE), mixtures.to(device))


def said(*phones):
    """The tied states of (phone, frames in each state) pairs."""
    firsts = TREE.first_roots.tolist()
    runs = [[s] * n for phone, n in phones for s in range(firsts[phone], firsts[phone + 1])]
    return torch.tensor([state for run in runs for state in run])


def search(device, transcripts, states, previous=None):
    graphs = StateGraphs.compile(map(sentence_grammar, transcripts), VOCABULARY).to(device)
    tied = TiedGraphs.of(graphs, TREE, sentences=True)
    frames = Frames.of([each[:, None] for each in states]).to(device)
    found = align(sharp_model(device), tied, frames, 10.0, previous=previous, margins=MARGINS)
    return found, tied.leaves[found.contexts].cpu()


def test_planted_paths_are_found_beside_one_that_is_too_short(device):
    truths = [said((1, 2), (0, 1), (3, 4)), said((1, 1))[:2], said((2, 1), (3, 3), (1, 5))]
    found, leaves = search(device, [["a", "b"], ["a"], ["b", "a"]], truths)
    assert leaves.tolist() == [*truths[0].tolist(), -1, -1, *truths[2].tolist()]
    assert found.totals.isfinite().tolist() == [True, False, True]
    assert found.words.nonzero().flatten().tolist() == [0, 11, 25, 37]
    assert (found.moves[:23] == EXIT).nonzero().flatten().tolist() == [5, 10, 22]


@pytest.mark.parametrize("shift", [0, 1, 2, *MARGINS, 20])
def test_a_word_is_found_however_far_it_has_moved(device, shift):
    previous, _ = search(device, [["a", "b"]], [said((1, 3), (3, 30))])
    truth = said((1, 3 + shift), (3, 30 - shift))
    assert search(device, [["a", "b"]], [truth], previous)[1].equal(truth)


@pytest.mark.parametrize("seed", range(3))
def test_long_sentences_are_aligned_as_with_a_column_for_every_word(device, seed, monkeypatch):
    """The words repeat, so a path that could pass to a column's other word would gain by it."""
    rng = np.random.default_rng(seed)
    transcripts = [rng.choice([*"aac"], count).tolist() for count in (150, 3, 90)]
    truths = [
        said(*((int(p), rng.integers(2, 9)) for p in VOCABULARY.first_phones(words)))
        for words in transcripts
    ]
    previous, leaves = search(device, transcripts, truths)
    assert leaves.equal(torch.cat(truths))
    moved = [truth.roll(7) + torch.tensor(rng.normal(0, 2, len(truth))) for truth in truths]
    sizes, size_of = [], alignment.ring_size
    monkeypatch.setattr(alignment, "ring_size", lambda *a: sizes.append(size_of(*a)) or sizes[-1])
    in_a_ring, _ = search(device, transcripts, moved, previous)
    assert 0 < max(sizes) < 250
    monkeypatch.setattr(alignment, "_WORTH_A_RING", math.inf)
    assert all(map(torch.equal, in_a_ring, search(device, transcripts, moved, previous)[0]))
