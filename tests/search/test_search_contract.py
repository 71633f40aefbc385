"""What every back end must do, on every device."""

import math
import random

import pytest
import torch

from lombard.search.graphs import Arc, Graphs
from tests.search.engines import noise
from tests.search.workloads import COLUMNS, chain, grammar, random_graph, transcripts


def random_batch(seed, frames=20):
    rng = random.Random(seed)
    graphs = Graphs.from_arcs(random_graph(rng, states, 7) for states in (2, 5, 12, 40))
    scores = 3 * noise(6, frames, 7, seed=seed)
    lengths = [rng.randrange(1, frames), frames, 1, *rng.choices(range(frames), k=3)]
    return graphs, scores, lengths, [3, 2, 0, 1, 3, 1]


@pytest.mark.parametrize("seed", range(8))
def test_random_graphs(engine, seed):
    assert engine.check(*random_batch(seed)).isfinite().any()


@pytest.mark.parametrize("seed", range(4))
def test_forbidden_scores_and_any_padding(engine, seed):
    graphs, scores, lengths, index = random_batch(seed)
    scores[noise(*scores.shape, seed=seed + 100) > 0.5] = -math.inf
    for b, length in enumerate(lengths):
        scores[b, length:] = (math.nan, math.inf, -math.inf, 1e30)[b % 4]
    assert engine.check(graphs, scores, lengths, index).isfinite().any()


def test_grid_transcripts(engine):
    graphs = transcripts(3)
    assert graphs.num_states.tolist() == [58] * 3
    scores = noise(3, 120, COLUMNS).log_softmax(2)
    assert engine.check(graphs, scores, [56, 120, 90]).isfinite().all()


def test_grid_grammar(engine):
    graphs = grammar()
    assert (graphs.num_states.item(), len(graphs.source)) == (391, 1158)
    scores = noise(2, 70, COLUMNS).log_softmax(2)
    assert engine.check(graphs, scores, [55, 70]).isfinite().all()


def test_a_hub_with_hundreds_of_arcs(engine):
    spokes = range(1, 300)
    arcs = [Arc(0, s, s % 11, 0, -s / 100) for s in spokes] + [Arc(s, 0, s % 7) for s in spokes]
    graphs = Graphs.from_arcs([[*arcs, Arc(0, 300, -1)]])
    assert engine.check(graphs, noise(1, 4, 11), [4]).isfinite().all()


def test_each_column_alive_only_in_a_window(engine):
    distance = torch.arange(90)[:, None] - 3 * torch.arange(30)
    scores = (100 * noise(1, 90, 30)).masked_fill(distance.abs() > 7, -math.inf)
    assert engine.check(Graphs.from_arcs([chain(range(30))]), scores, [90]).isfinite().all()


@pytest.mark.parametrize(("offset", "spread"), [(-1e4, 1), (1e4, 1), (-500, 100)])
def test_long_utterance_with_large_scores(engine, offset, spread):
    graphs = Graphs.from_arcs([chain(range(20)), random_graph(random.Random(1), 12, 20)])
    scores = offset + spread * noise(2, 3000, 21)
    scores[..., 20] = 0.0  # far from the rest, and on no arc
    assert engine.check(graphs, scores, [3000, 2000]).isfinite().all()


def test_a_path_that_falls_far_behind_can_still_win(engine):
    arcs = [(0, 1, 0), (1, 1, 0), (0, 2, 1), (2, 2, 1), (1, 3, -1), (2, 3, -1)]
    scores = torch.zeros(1, 40, 2)
    scores[0, :20, 0], scores[0, 20:, 1] = -1000.0, -1001.0
    total = engine.check(Graphs.from_arcs([arcs]), scores, [40])
    assert total.item() == pytest.approx(-20000, abs=1e-6)


def test_more_paths_than_float64_can_count(engine):
    graphs = Graphs.from_arcs([[*[(0, 0, 0)] * 50, (0, 1, -1)]])
    total = engine.total_score(graphs, torch.zeros(1, 200, 1), [200])
    assert total.item() == pytest.approx(200 * math.log(50), abs=1e-4)


def test_utterances_without_a_path_leave_the_others_alone(engine):
    graphs = Graphs.from_arcs([chain([0, 1, 2]), [], [(0, 1, -1, 0, -2.0), (0, 1, -1, 0, -1.0)]])
    scores = noise(8, 5, 3)
    scores[3, 2] = -math.inf
    total = engine.check(graphs, scores, [2, 3, 0, 5, 5, 0, 1, 0], [0, 0, 0, 0, 1, 2, 2, 1])
    assert total.isfinite().nonzero().flatten().tolist() == [1, 5]


@pytest.mark.parametrize("frames", [0, 2])
def test_a_batch_in_which_every_utterance_is_too_short(engine, frames):
    total = engine.check(Graphs.from_arcs([chain([0, 1, 2])]), noise(2, frames, 3), [frames, 0])
    assert (total == -math.inf).all()


def test_a_batch_of_no_utterances(engine):
    assert engine.check(transcripts(1), noise(0, 4, COLUMNS), []).shape == (0,)


@pytest.mark.parametrize("broken", [math.nan, math.inf])
def test_a_broken_score_is_not_passed_over(engine, broken):
    graphs, scores = Graphs.from_arcs([chain([0, 1, 2])]), noise(2, 8, 3)
    scores[0, 4, 1] = broken
    best, arcs = engine.best_path(graphs, scores, [8, 8])
    total, posteriors = engine.posteriors(graphs, scores, [8, 8])
    assert best.isnan().tolist() == total.isnan().tolist() == [True, False]
    assert (arcs[0] == -1).all()
    assert (posteriors[0] == 0).all()


def test_batch_equals_single(engine):
    graphs, scores, lengths, index = random_batch(0)
    best, arcs = engine.best_path(graphs, scores, lengths, index)
    total, posteriors = engine.posteriors(graphs, scores, lengths, index)
    for b, length in enumerate(lengths):
        alone = (graphs, scores[b : b + 1, :length], [length], [index[b]])
        found = (*engine.best_path(*alone), *engine.posteriors(*alone))
        expected = (best[b], arcs[b, : length + 1], total[b], posteriors[b, :length])
        for single, batched in zip(found, expected):
            # k2 on a GPU adds gradients in no fixed order.
            slack = 1e-6 if (engine.search.name, engine.device) == ("k2", "cuda") else 0
            torch.testing.assert_close(single[0], batched, rtol=0, atol=slack)


def test_new_labels_on_a_searched_structure(engine):
    graphs, *rest = random_batch(1, frames=6)
    graphs = graphs.to(engine.device)
    before = engine.total_score(graphs, *rest)
    label = torch.where(graphs.label < 0, graphs.label, 6 - graphs.label)
    relabelled = graphs.with_labels(label, graphs.score / 2)
    after = engine.check(relabelled.to("cpu"), *rest)
    assert not torch.equal(before, after)
    torch.testing.assert_close(engine.total_score(relabelled, *rest), after)


def test_gradient_is_weighted_and_can_be_taken_twice(engine):
    graphs = Graphs.from_arcs([chain([0, 1, 2])])
    stored = noise(3, 2, 6).requires_grad_()
    scores, weights = stored.permute(1, 2, 0), torch.tensor([2.0, -0.5])
    loss = (engine.total_score(graphs, scores, [6, 4]) * weights).sum()
    expected = engine.posteriors(graphs, scores.detach(), [6, 4])[1] * weights[:, None, None]
    for _ in range(2):
        (gradient,) = torch.autograd.grad(loss, scores, retain_graph=True)
        torch.testing.assert_close(gradient, expected)
