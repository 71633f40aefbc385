"""The large graph and its search, against the exact search on planted speech."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from lombard.corpora.demo.language import invent_sentences
from lombard.features.frames import Frames
from lombard.features.splicing import Projection
from lombard.language.grammar import sentence_grammar
from lombard.language.ngram_training import train_ngrams
from lombard.models.alignment import align
from lombard.models.dictation import graph_process, ngram_graph, state_fst
from lombard.models.dictation.beam_search import BeamOptions, Dictation
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.gmm.system import GmmSystem, Hmm
from lombard.models.gmm.tree import LEAF, Tree
from lombard.models.graphs.states import LEFT, RIGHT, StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.models.transitions import estimate_transitions
from lombard.models.vocabulary import Vocabulary
from lombard.training.recogniser import Recogniser
from lombard.training.saving import load_recogniser, save_recogniser

# With homophones, a word that starts another, and a word with two pronunciations.
SPELLINGS = {"a": ["x"], "b": ["xy"], "c": ["yz", "zzy"], "d": ["zx"], "twin": ["zx"], "e": ["yxz"]}
LEXICON = {word: tuple(map(tuple, ways)) for word, ways in SPELLINGS.items()}
VOCABULARY = Vocabulary.of(LEXICON)
MODEL = train_ngrams(invent_sentences(list(LEXICON), 500, np.random.default_rng(0)))


def contextual_tree():
    """Each state of speech asks whether a neighbour is `x`: the left, the right, the right."""
    sides = torch.tensor([LEAF] * 5 + [LEFT, RIGHT, RIGHT] * 3 + [LEAF] * 18)
    sets = (torch.arange(4) == 1).repeat(32, 1)
    yes = torch.tensor([0] * 5 + list(range(14, 32, 2)) + [0] * 18)
    return Tree(
        sides, sets, yes, torch.cat([torch.arange(14), torch.arange(5, 14).repeat_interleave(2)])
    )


TREE = contextual_tree()
MEANS = 2 * torch.randn(len(TREE), 6, generator=torch.manual_seed(0))
MIXTURES = Mixtures(
    torch.ones(len(TREE)), MEANS, torch.ones_like(MEANS), torch.ones(len(TREE)).long()
)
SYSTEM = GmmSystem(
    VOCABULARY.phones,
    Projection(torch.eye(6)),
    Hmm(TREE, estimate_transitions(TREE), MIXTURES),
    None,
    0.2,
)


def recogniser(system=SYSTEM, **beam):
    return Recogniser(system, LEXICON, Dictation(MODEL, BeamOptions(**beam)), grammar_weight=3.0)


def speak(words, noise=0.3, seed=0):
    phones = [0, *VOCABULARY.first_phones(words), 0]
    contexts = [(*phones[n - 1 : n + 2], s) for n in range(1, len(phones) - 1) for s in range(3)]
    leaves = torch.tensor(
        [0, 1, 4, *TREE.leaves_of(torch.tensor(contexts)), 0, 1, 4]
    ).repeat_interleave(3)
    return MEANS[leaves] + noise * torch.randn(len(leaves), 6, generator=torch.manual_seed(seed))


def phones_of(words):
    return "".join(SPELLINGS[word][0] for word in words)


SENTENCES = invent_sentences(list(LEXICON), 20, np.random.default_rng(1))


@pytest.mark.parametrize("exact_arcs", [0, 10**6], ids=["back-off", "exact"])
def test_planted_sentences_are_heard(monkeypatch, exact_arcs, device):
    monkeypatch.setattr(ngram_graph, "MOST_EXACT_ARCS", exact_arcs)
    heard = recogniser(SYSTEM.to(device)).recognise([speak(each) for each in SENTENCES])
    assert [phones_of(each.words) for each in heard] == [phones_of(each) for each in SENTENCES]


def test_with_a_wide_beam_no_sentence_scores_better_than_the_one_heard(monkeypatch):
    """The score is the exact search's over the sentence, plus the model's probability of it."""

    monkeypatch.setattr(state_fst, "MOVE_SCALE", 1 / 3)
    system = replace(SYSTEM, pause_chance=0.5)
    rivals = [(a, b) for a in LEXICON for b in LEXICON] + [(a,) for a in LEXICON]
    search, differing = recogniser(system, width=1000), 0
    for seed, spoken in enumerate(rivals[::2]):
        frames = speak(spoken, noise=3.0, seed=seed)
        (heard,) = search.recognise([frames])
        sentences = [heard.words, *rivals]
        graphs = StateGraphs.compile(map(sentence_grammar, sentences), VOCABULARY)
        tied = TiedGraphs.of(graphs, TREE, sentences=True)
        totals = align(system.hmm, tied, Frames.of([frames] * len(sentences)), 3.0).totals
        totals += 3 * math.log(10) * torch.tensor([MODEL.sentence_log10(s) for s in sentences])
        assert totals[0] > totals.max() - 0.05
        differing += heard.words != spoken
    assert differing > 2


def test_a_penalty_gives_fewer_words_and_a_reward_more():
    frames = [speak(each, noise=2.5) for each in SENTENCES]
    counts = [
        sum(len(h.words) for h in recogniser(insertion_penalty=p).recognise(frames))
        for p in (-5, 0, 5)
    ]
    assert counts[0] > counts[1] > counts[2]


def test_a_graph_built_apart_and_a_saved_recogniser_hear_the_same(monkeypatch, tmp_path):
    frames = [*(speak(each, noise=2.5) for each in SENTENCES), MEANS[:0], MEANS[:1]]
    expected = recogniser(insertion_penalty=1).recognise(frames)
    assert [(each.words, each.found) for each in expected[-2:]] == [((), False), ((), True)]
    save_recogniser(recogniser(insertion_penalty=1), tmp_path)
    monkeypatch.setattr(graph_process, "MOST_NGRAMS_IN_PLACE", 0)
    assert load_recogniser(tmp_path).recognise(frames) == expected


def test_an_adaptive_system_searches_twice():
    (heard,) = recogniser(replace(SYSTEM, first_pass=MIXTURES)).recognise(
        [speak(SENTENCES[0]) + 0.8]
    )
    assert (phones_of(heard.words), heard.adaptation.value) in [
        (phones_of(SENTENCES[0]), k) for k in ("offset", "diagonal")
    ]
