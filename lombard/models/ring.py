"""Scores for long sentences, in a ring of columns that words use again once their time is over.

Column c of a graph reads column c mod `size` of the ring. No path can pass from a word to another
that shares its columns, because the states between the two score -inf at that time. So the best
path is the same, and the scores grow with the sentence's length and not with its square.
"""

import torch
from torch import Tensor

from lombard.models.scoring import Scorer, Windows

_FRAMES = 128  # That are scored at a time, as if they were an utterance.
_LONGEST_STEP = 2  # In slots: from a word to the next, past a silence.


def ring_size(column_slots: Tensor, bounds: Tensor, margin: int) -> int:
    """Enough for slots that begin at frames `bounds` (U, slots + 1), give or take `margin`."""
    slots = bounds.shape[1]
    widths = torch.zeros_like(bounds).scatter_add_(
        1, column_slots + 1, (column_slots >= 0).to(bounds)
    )
    first_columns = widths.cumsum(1)
    beyond = torch.searchsorted(bounds, bounds[:, 1:] + 2 * margin + _FRAMES) + _LONGEST_STEP
    spans = first_columns.gather(1, beyond.clamp(max=slots - 1)) - first_columns[:, :-1]
    return int(spans.max())


def score_ring(hmm: Scorer, values: Tensor, windows: Windows, frames: int, size: int) -> Tensor:
    """As `hmm.score`, but (B, at least `frames`, `size`). Later columns have later windows."""
    count, width = windows.states.shape
    times = torch.arange(0, frames, _FRAMES, device=values.device).repeat(count, 1)
    rising_ends = windows.ends.masked_fill(windows.slots < 0, frames)
    lowest = torch.searchsorted(rising_ends, times, right=True)[..., None]
    columns = lowest + (torch.arange(size, device=values.device) - lowest) % size
    states, slots, begins, ends = (
        # One more column, with no window, stands for those past the last.
        torch.nn.functional.pad(table, (0, 1), value=value)
        .gather(1, columns.clamp(max=width).flatten(1))
        .view(-1, size)
        for table, value in zip(windows[1:], (0, -1, 0, 0), strict=True)
    )
    begins, ends = ((each - times.view(-1, 1)).clamp(0, _FRAMES) for each in (begins, ends))
    pieces = Windows((windows.starts[:, None] + times).flatten(), states, slots, begins, ends)
    return hmm.score(values, pieces, _FRAMES).view(count, -1, size)
