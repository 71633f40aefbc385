import itertools
import math
import random

import pytest
import torch

from lombard.search.graphs import Graphs
from tests.search import reference
from tests.search.engines import noise
from tests.search.workloads import random_graph


@pytest.mark.parametrize(("seed", "frames"), list(itertools.product(range(5), (0, 1, 4))))
def test_reference_agrees_with_listing_every_path(seed, frames):
    arcs = random_graph(random.Random(seed), states=4, columns=3)
    arcs = [arc._replace(score=torch.tensor(arc.score).item()) for arc in arcs]
    scores = noise(frames, 3, seed=seed).double().requires_grad_()
    paths = [(0, 0 * scores.sum())]
    for t in range(frames + 1):
        paths = [
            (arc.destination, value + arc.score + (scores[t, arc.label] if t < frames else 0))
            for state, value in paths
            for arc in arcs
            if arc.source == state and (arc.label == -1) == (t == frames) and arc.score > -math.inf
        ]

    best, total, posteriors = reference.search(Graphs.from_arcs([arcs]), 0, scores)

    if not paths:
        assert best == total == -math.inf
        return
    values = torch.stack([value for _, value in paths])
    assert best == pytest.approx(values.max().item(), abs=1e-12)
    assert total == pytest.approx(values.logsumexp(0).item(), abs=1e-12)
    torch.testing.assert_close(posteriors, torch.autograd.grad(values.logsumexp(0), scores)[0])
