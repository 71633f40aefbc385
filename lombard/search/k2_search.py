"""The k2 back end: dense intersection with nothing pruned, under this package's contract."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import k2
import torch
from torch import Tensor

from lombard.search.graphs import FINAL_LABEL
from lombard.search.k2_graphs import to_k2
from lombard.search.problem import Problem

_NO_BEAM = 1e30
_MAX_COUNT = 2**16 - 2  # k2 keeps states, frames, labels and utterances in 16 bits
_MAX_LATTICE = 2**30  # past the size that it is given, k2 narrows the beam and carries on
_GROUP_LATTICE = 2**25  # a lattice arc takes about 100 bytes


class _Lattices(NamedTuple):
    """The lattices of some utterances, from `relative` scores: `shift` restores their totals."""

    utterances: Tensor
    fsa: k2.Fsa
    relative: Tensor
    shift: Tensor


def best_path(problem: Problem) -> tuple[Tensor, Tensor]:
    graphs, scores, lengths, _ = problem
    total = scores.new_full((len(scores),), -math.inf, dtype=torch.float64)
    arcs = lengths.new_full((len(scores), scores.shape[1] + 1), -1)
    for empty, finals in _without_frames(problem):
        arcs[empty, 0] = finals[graphs.score[finals].argmax()]
        total[empty] = graphs.score[arcs[empty, 0]]
    for utterances, fsa, _, shift in _lattices(problem, differentiable=False):
        best = k2.shortest_path(fsa, use_double_scores=True)
        row = best.arcs.row_ids(1)[best.arcs.row_ids(2).long()].long()
        b, frame = utterances[row], best.arcs.values()[:, 0].long()
        arc = arcs[b, frame] = best.arc_index.long()
        # k2 rounds each arc's score to float32, so the path is added up afresh.
        label = graphs.label[arc].long()
        emits = label != FINAL_LABEL
        value = graphs.score[arc].double()
        value[emits] += scores[b[emits], frame[emits], label[emits]]
        total[b] = 0.0
        total.index_add_(0, b, value)
        total[utterances[shift.isnan()]] = math.nan
    arcs[~total.isfinite()] = -1
    return total, arcs


def forward_backward(problem: Problem, with_posteriors: bool) -> tuple[Tensor, Tensor]:
    graphs, scores, _, _ = problem
    total = scores.new_full((len(scores),), -math.inf, dtype=torch.float64)
    posteriors = torch.zeros_like(scores if with_posteriors else scores[:, :0])
    for b, finals in _without_frames(problem):
        total[b] = graphs.score[finals].double().logsumexp(0)
    with torch.set_grad_enabled(with_posteriors):
        for utterances, fsa, relative, shift in _lattices(problem, with_posteriors):
            found = fsa.get_tot_scores(use_double_scores=True, log_semiring=True)
            total[utterances] = found.detach() + shift
            if with_posteriors and fsa.num_arcs:
                (posteriors[utterances],) = torch.autograd.grad(found.sum(), relative)
    posteriors[~total.isfinite()] = 0.0
    return total, posteriors


def _without_frames(problem: Problem) -> Iterator[tuple[int, Tensor]]:
    """Each empty utterance, which k2 refuses, with the arcs from start to final, if any."""
    graphs = problem.graphs
    for b in (problem.lengths == 0).nonzero()[:, 0].tolist():
        g = int(problem.graph_index[b])
        arcs = torch.arange(*graphs.arc_offsets[g : g + 2].tolist(), device=graphs.device)
        finals = arcs[(graphs.source[arcs] == 0) & (graphs.label[arcs] == FINAL_LABEL)]
        if len(finals):
            yield b, finals


def _lattices(problem: Problem, differentiable: bool) -> Iterator[_Lattices]:
    for utterances in _groups(problem):
        index, lengths = problem.graph_index[utterances], problem.lengths[utterances]
        graphs = problem.graphs.select(index)
        owner = graphs.graph_of_arcs()
        fsa = to_k2(graphs)
        moved_by = problem.graphs.arc_offsets[index] - graphs.arc_offsets[:-1]
        fsa.arc_index = (torch.arange(len(owner), device=graphs.device) + moved_by[owner]).int()

        scores = problem.scores[utterances]
        used = scores.new_zeros((len(scores), scores.shape[2] + 1), dtype=torch.bool)
        used[owner, graphs.label.long() + 1] = True
        relative, shift = _relative_scores(scores, lengths, used[:, 1:])
        segments = [(b, 0, length) for b, length in enumerate(lengths.tolist())]
        dense = k2.DenseFsaVec(
            relative.requires_grad_(differentiable), torch.tensor(segments, dtype=torch.int32)
        )
        lattices = k2.intersect_dense(
            k2.arc_sort(fsa), dense, _NO_BEAM, max_states=_MAX_LATTICE, max_arcs=_MAX_LATTICE
        )
        yield _Lattices(utterances, lattices, relative, shift)


def _relative_scores(scores: Tensor, lengths: Tensor, used: Tensor) -> tuple[Tensor, Tensor]:
    """Take each frame's best score out, in place, since k2 adds in float32.

    Also returns each utterance's sum of what was taken: NaN if it has a NaN or +inf score.
    """
    padding = torch.arange(scores.shape[1], device=scores.device) >= lengths[:, None]
    peak = scores.masked_fill_(~used[:, None], -math.inf).amax(2)
    peak = peak.masked_fill(padding | (peak == -math.inf), 0.0)
    shift = peak.double().sum(1).nan_to_num(math.nan, posinf=math.nan)
    return scores.sub_(peak[..., None]).nan_to_num_(-math.inf, neginf=-math.inf), shift


def _groups(problem: Problem) -> Iterator[Tensor]:
    """The utterances that k2 can search, longest first as it requires, in groups that fit."""
    graphs, scores, lengths, index = problem
    states, arcs = graphs.num_states[index], graphs.arc_offsets.diff()[index]
    order = lengths.argsort(descending=True)
    order = order[((lengths > 0) & (arcs > 0))[order]]
    if not len(order):
        return
    frames = int(lengths.max())
    width = max(int(states.max()), int(arcs.max()), scores.shape[2])
    lattice = (frames + 2) * width
    if max(frames, int(states.max()), scores.shape[2]) > _MAX_COUNT or lattice > _MAX_LATTICE:
        raise ValueError(
            f"k2 can search at most {_MAX_COUNT:,} frames, states or columns, and frames × arcs "
            f"up to {_MAX_LATTICE:,}. This batch has {frames:,} frames, {int(states.max()):,} "
            f"states, {scores.shape[2]:,} columns and {int(arcs.max()):,} arcs: use search=builtin."
        )
    yield from order.split(min(max(_GROUP_LATTICE // lattice, 1), _MAX_COUNT))
