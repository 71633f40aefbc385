import itertools
import math
import random

import torch

from lombard.search.graphs import Graphs
from lombard.search.loss import lf_mmi_loss
from tests.search.engines import noise
from tests.search.workloads import sausage

WORDS = {word: [2 * word, 2 * word + 1] for word in range(4)}
GRAMMAR = Graphs.from_arcs([sausage([WORDS, WORDS])])
SENTENCES = list(itertools.product(WORDS, repeat=2))
TRANSCRIPTS = Graphs.from_arcs(sausage([{w: WORDS[w]} for w in words]) for words in SENTENCES)


def speak(count, seed):
    """Noisy frames around one point for each state, with each utterance's length and sentence."""
    rng = random.Random(seed)
    frames, lengths, said = 0.4 * noise(count, 16, 10, seed=seed), [], []
    for b in range(count):
        said.append(rng.randrange(len(SENTENCES)))
        states = [s for word in SENTENCES[said[-1]] for s in WORDS[word]]
        held = [s for s in states for _ in range(rng.randint(2, 4))]
        frames[b, : len(held)] += noise(8, 10, seed=99)[held]
        lengths.append(len(held))
    return frames, torch.tensor(lengths), torch.tensor(said)


def losses(engine, scores, lengths, said):
    arguments = (x.to(engine.device) for x in (TRANSCRIPTS, GRAMMAR, scores, lengths, said))
    return [x.cpu() for x in lf_mmi_loss(*arguments, search=engine.search)]


def test_a_model_learns_to_recognise_unseen_utterances(engine):
    weights = (0.1 * noise(10, 8, seed=5)).requires_grad_()

    def accuracy():
        frames, lengths, said = speak(40, seed=2)
        _, arcs = engine.best_path(GRAMMAR, frames @ weights, lengths)
        emitted = GRAMMAR.aux_label[arcs].masked_fill(arcs < 0, 0).tolist()
        heard = [tuple(word - 1 for word in row if word > 0) for row in emitted]
        return sum(words == SENTENCES[s] for words, s in zip(heard, said)) / len(said)

    assert accuracy() < 0.3
    frames, lengths, said = speak(32, seed=1)
    optimiser = torch.optim.Adam([weights], lr=0.1)
    for _ in range(25):
        optimiser.zero_grad()
        losses(engine, frames @ weights, lengths, said)[0].mean().backward()
        optimiser.step()
    assert accuracy() >= 0.95


def test_losses_are_a_distribution_over_sentences(engine):
    scores = noise(1, 7, 8).expand(16, -1, -1)
    values, _ = losses(engine, scores, torch.full((16,), 7), torch.arange(16))
    assert math.isclose((-values).exp().sum(), 1, abs_tol=1e-5)


def test_an_utterance_too_short_for_its_transcript_is_left_out(engine):
    long_and_short = [sausage([{0: [0, 1, 2, 3, 4, 5]}]), sausage([{0: [0, 1]}])]
    graphs = (Graphs.from_arcs(long_and_short), GRAMMAR)
    scores = noise(2, 5, 8).requires_grad_()
    arguments = (x.to(engine.device) for x in (*graphs, scores, torch.tensor([5, 5])))
    values, left_out = lf_mmi_loss(*arguments, search=engine.search)
    values.sum().backward()
    assert left_out.tolist() == [True, False]
    assert values[0] == 0
    assert (scores.grad[0] == 0).all()
    assert scores.grad[1].abs().max() > 0.1
