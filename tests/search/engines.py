"""The back ends under test, each taking and returning CPU tensors, and the check they share."""

import math
import os
from dataclasses import dataclass

import pytest
import torch

from lombard.search.decode import Search, best_path, total_score
from tests.search import reference


def require_k2():
    try:
        Search.k2.require()
    except ImportError:
        if os.environ.get("LOMBARD_REQUIRE_K2") == "1":
            raise
        pytest.skip("no k2: run .ci/install-k2, then these tests with .venv-k2/bin/python")


@dataclass(frozen=True)
class Engine:
    search: Search
    device: str

    def _arguments(self, graphs, scores, lengths, index):
        lengths = torch.as_tensor(lengths, dtype=torch.int64, device=self.device)
        index = None if index is None else torch.as_tensor(index, device=self.device)
        return graphs.to(self.device), scores.to(self.device), lengths, index, self.search

    def best_path(self, graphs, scores, lengths, index=None):
        return [x.cpu() for x in best_path(*self._arguments(graphs, scores, lengths, index))]

    def total_score(self, graphs, scores, lengths, index=None):
        return total_score(*self._arguments(graphs, scores, lengths, index)).cpu()

    def posteriors(self, graphs, scores, lengths, index=None):
        scores = scores.clone().requires_grad_()
        total = self.total_score(graphs, scores, lengths, index)
        return total.detach(), torch.autograd.grad(total.sum(), scores)[0]

    def tolerance(self, frames, spread=0.0):
        """On a total or a posterior. k2 rounds each arc to float32; Triton, each exponential."""
        per_frame = 1e-5 if self.search is Search.k2 else 1e-7
        # An arc weight that is added to large scores rounds the same way in every frame.
        bias = frames * spread * 2**-24 if self.search is Search.k2 else 0.0
        return 1e-6 + per_frame * math.sqrt(frames) * 4 + bias

    def check(self, graphs, scores, lengths, index=None):
        """Compare every output with the reference. Returns the totals."""
        best, arcs = self.best_path(graphs, scores, lengths, index)
        total, posteriors = self.posteriors(graphs, scores, lengths, index)
        assert best.dtype == total.dtype == torch.float64
        assert arcs.dtype == torch.int64
        assert arcs.shape == (len(scores), scores.shape[1] + 1)
        for b, length in enumerate(lengths):
            g, frames = b % len(graphs) if index is None else index[b], scores[b, :length]
            true_best, true_total, true_posteriors = reference.search(graphs, g, frames)
            tolerance = self.tolerance(length, _spread(frames))
            assert best[b].item() == pytest.approx(true_best, rel=0, abs=tolerance)
            assert total[b].item() == pytest.approx(true_total, rel=0, abs=tolerance)
            torch.testing.assert_close(
                posteriors[b, :length].double(), true_posteriors, rtol=0, atol=tolerance
            )
            assert (posteriors[b, length:] == 0).all()
            taken = length + 1 if math.isfinite(true_best) else 0
            assert (arcs[b, taken:] == -1).all()
            if taken:
                walked = reference.path_score(graphs, g, frames, arcs[b, :taken])
                assert walked == pytest.approx(best[b].item(), rel=1e-12, abs=1e-12)
        return total


def _spread(frames):
    finite = frames[frames.isfinite()]
    return (finite - finite.median()).abs().median().item() if len(finite) else 0.0


def noise(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))
