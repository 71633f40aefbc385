"""The built-in back end on a CPU: Numba kernels, an utterance to a thread."""

from __future__ import annotations

import numba
import numpy as np
import torch
from torch import Tensor

from lombard.search.cpu_kernels import GraphArrays, forward_backward_batch, viterbi_batch
from lombard.search.problem import Problem

_MOST_CELLS = 2**20  # Of a trellis, unless that is fewer frames than their square root.


def best_path(problem: Problem) -> tuple[Tensor, Tensor]:
    utterances, frames, _ = problem.scores.shape
    total = np.empty(utterances)
    arcs = np.full((utterances, frames + 1), -1, np.int64)
    _match_threads()
    viterbi_batch(*_arrays(problem), total, arcs, _MOST_CELLS)
    return torch.from_numpy(total), torch.from_numpy(arcs)


def forward_backward(problem: Problem, with_posteriors: bool) -> tuple[Tensor, Tensor]:
    utterances, frames, columns = problem.scores.shape
    total = np.empty(utterances)
    posteriors = np.zeros((utterances, frames if with_posteriors else 0, columns), np.float32)
    _match_threads()
    forward_backward_batch(*_arrays(problem), total, posteriors)
    return torch.from_numpy(total), torch.from_numpy(posteriors)


def _arrays(problem: Problem) -> tuple:
    graphs = GraphArrays(*(getattr(problem.graphs, name).numpy() for name in GraphArrays._fields))
    return graphs, problem.scores.numpy(), problem.lengths.numpy(), problem.graph_index.numpy()


def _match_threads() -> None:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    # Starting Numba's pool resets the count of the OpenMP runtime that it shares with PyTorch.
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
