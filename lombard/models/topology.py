"""The states of a phone, and the moves between them."""

import torch

SILENCE = 0  # The number of the silence phone, which also stands for an utterance's edges.
SPEECH_STATES, SILENCE_STATES = 3, 5
# A move goes to one of the phone's states, or out of the phone.
EXIT = SILENCE_STATES
MOVES = EXIT + 1

# INITIAL_MOVES[is silence, state, move] is a probability before training; zero forbids the move.
INITIAL_MOVES = torch.zeros(2, SILENCE_STATES, MOVES)
for _state, _onward in enumerate((1, 2, EXIT)):
    INITIAL_MOVES[0, _state, [_state, _onward]] = torch.tensor([0.75, 0.25])
# Silence holds sounds in no fixed order, so its three middle states are fully connected.
INITIAL_MOVES[1, 0, :4] = INITIAL_MOVES[1, 1:4, 1:5] = 0.25
INITIAL_MOVES[1, 4, [4, EXIT]] = torch.tensor([0.75, 0.25])


def states_of(phones: torch.Tensor) -> torch.Tensor:
    return torch.where(phones == SILENCE, SILENCE_STATES, SPEECH_STATES)
