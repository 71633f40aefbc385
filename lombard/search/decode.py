"""Exact, batched search: the best path, and the total score of all paths with its gradient."""

from __future__ import annotations

import importlib
from enum import Enum
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from lombard.search.graphs import Graphs
from lombard.search.problem import Problem


class Search(Enum):
    """Whose kernels search. The names are lower case because Hydra matches them."""

    builtin = "builtin"
    k2 = "k2"

    def require(self) -> None:
        """Raise ImportError, with install instructions, if this back end cannot run."""
        if self is not Search.k2:
            return
        try:
            importlib.import_module("k2")
        except ImportError as error:
            raise ImportError(
                f"search=k2 needs k2, which did not import ({error}). Install the wheel built for "
                f"PyTorch {torch.__version__} from k2's own index, as described at "
                "https://k2-fsa.github.io/k2/installation/from_wheels.html (a plain "
                "`pip install k2` would replace PyTorch with 1.13), or use search=builtin."
            ) from error


class BestPaths(NamedTuple):
    """`arcs[b, t]` consumes frame t; the final arc is at `lengths[b]`, and -1 follows it."""

    total: Tensor  # (B,) float64
    arcs: Tensor  # (B, T + 1) int64, indices into all the arcs of the `Graphs`


def best_path(
    graphs: Graphs,
    scores: Tensor,
    lengths: Tensor,
    graph_index: Tensor | None = None,
    search: Search = Search.builtin,
) -> BestPaths:
    """The Viterbi path of each utterance. A path scores the sum of its arcs' and frames' scores.

    `scores` is (B, T, C) float32 and may hold -inf; frames from `lengths[b]` on are ignored.
    Utterance b uses graph `graph_index[b]`: by default graph b, or the only graph.
    With no path the total is -inf, and with a NaN or +inf score on a path it is NaN.
    In both cases every arc is -1.
    """
    problem = Problem.checked(graphs, scores, lengths, graph_index)
    return BestPaths(*_back_end(search, scores.device).best_path(problem))


def total_score(
    graphs: Graphs,
    scores: Tensor,
    lengths: Tensor,
    graph_index: Tensor | None = None,
    search: Search = Search.builtin,
) -> Tensor:
    """log Σ exp(score) over each utterance's paths, (B,) float64. Arguments as for `best_path`.

    Its gradient in `scores` is the posterior probability of each column at each frame, and zero
    for an utterance whose total is not finite.
    """
    problem = Problem.checked(graphs, scores, lengths, graph_index)
    back_end = _back_end(search, scores.device)
    if scores.requires_grad and torch.is_grad_enabled():
        return _TotalScore.apply(scores, problem, back_end)
    return back_end.forward_backward(problem, with_posteriors=False)[0]


def _back_end(search: Search, device: torch.device) -> ModuleType:
    """A module with `best_path` and `forward_backward`. Each is slow to import, so it waits."""
    search.require()
    if search is Search.k2:
        return importlib.import_module("lombard.search.k2_search")
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"Search runs on cpu and cuda, not on {device}: move the scores.")
    return importlib.import_module(f"lombard.search.{device.type}")


class _TotalScore(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, problem: Problem, back_end: ModuleType) -> Tensor:
        total, ctx.posteriors = back_end.forward_backward(problem, with_posteriors=True)
        ctx.graphs, ctx.back_end = problem.graphs, back_end
        ctx.save_for_backward(problem.scores, problem.lengths, problem.graph_index)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, None, None]:
        # A second tensor of this size would cost as much as the search. So the posteriors become
        # the gradient in place, and a repeated backward pass searches again.
        posteriors, ctx.posteriors = ctx.posteriors, None
        if posteriors is None:
            problem = Problem(ctx.graphs, *ctx.saved_tensors)
            _, posteriors = ctx.back_end.forward_backward(problem, with_posteriors=True)
        return posteriors.mul_(weights.float()[:, None, None]), None, None
