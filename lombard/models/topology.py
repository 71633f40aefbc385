"""The states of a phone, and the moves between them."""

import itertools

import torch

SILENCE = 0  # The number of the silence phone, which also stands for an utterance's edges.
SPEECH_STATES, SILENCE_STATES = 3, 5
# A move goes to one of the phone's states, or out of the phone.
EXIT = SILENCE_STATES
MOVES = EXIT + 1


def initial_moves(speech_states: int) -> torch.Tensor:
    """[is silence, state, move] is a probability before training; zero forbids the move."""
    moves = torch.zeros(2, SILENCE_STATES, MOVES)
    for state, onward in itertools.pairwise([*range(speech_states), EXIT]):
        moves[0, state, [state, onward]] = torch.tensor([0.75, 0.25])
    # Silence holds sounds in no fixed order, so its three middle states are fully connected.
    moves[1, 0, :4] = moves[1, 1:4, 1:5] = 0.25
    moves[1, 4, [4, EXIT]] = torch.tensor([0.75, 0.25])
    return moves


def states_of(phones: torch.Tensor, speech_states: int) -> torch.Tensor:
    return torch.where(phones == SILENCE, SILENCE_STATES, speech_states)
