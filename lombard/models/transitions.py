"""Learnt probabilities of the moves out of each tied state."""

import torch
from torch import Tensor

from lombard.models.gmm.tree import Tree
from lombard.models.topology import MOVES, SILENCE, initial_moves

_PRIOR_FRAMES = 5.0
_LEAST_PROBABILITY = 0.01


def count_moves(states: Tensor, moves: Tensor, num_states: int) -> Tensor:
    """How often (num_states, MOVES) each state was left by each move."""
    return torch.bincount(states * MOVES + moves, minlength=num_states * MOVES).view(-1, MOVES)


def estimate_transitions(tree: Tree, counts: Tensor | None = None) -> Tensor:
    """Log probabilities (states, MOVES), on the CPU. A rare state stays near the topology's."""
    prior = initial_moves(tree.speech_states)[
        (tree.leaf_phones == SILENCE).long(), tree.leaf_states
    ]
    smoothed = _PRIOR_FRAMES * prior + (0 if counts is None else counts.cpu())
    floored = (smoothed / smoothed.sum(1, keepdim=True)).clamp(min=_LEAST_PROBABILITY) * (prior > 0)
    return (floored / floored.sum(1, keepdim=True)).log()
