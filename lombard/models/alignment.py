"""The best path of each utterance through its graph, under an HMM."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.graphs.tied import TiedGraphs, moves_of
from lombard.models.scoring import Scorer, Windows
from lombard.search.decode import Search, best_path

# A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
_SCORES_AT_ONCE = {"cpu": 2**20, "cuda": 2**27}


class Alignment(NamedTuple):
    """Each but the last has an entry for every frame. Without a path, contexts are -1."""

    contexts: Tensor  # int32: a row of `StateGraphs.contexts`
    moves: Tensor  # int8: how the path goes on after the frame
    slots: Tensor  # int32: see `PhoneGraph`
    words: Tensor  # int32: the word that begins in the frame, or 0
    totals: Tensor  # (U,) float64: the path's score, or -inf


def align(
    hmm: Scorer,
    tied: TiedGraphs,
    frames: Frames,
    grammar_weight: float,
    search: Search = Search.builtin,
    previous: Alignment | None = None,
    margins: Sequence[int] = (),
) -> Alignment:
    """Search `tied`, which holds one graph for all the utterances or one for each.

    Given a `previous` alignment of the same sentences, a word or silence is scored only within
    the first of `margins`, in frames, of where it was. An utterance whose path reaches that limit
    is searched again with the next margin, and after the last with none.
    """
    graphs, device = tied.weighted(hmm.transitions, grammar_weight), frames.device
    count, size, width = len(frames), len(frames.values), tied.column_slots.shape[1]
    graph_index = torch.arange(count) * (len(graphs) > 1)
    starts, lengths = frames.starts.to(device), frames.lengths.to(device)
    # Each utterance has one arc more than it has frames. One more place takes the padding.
    path = torch.empty(size + count + 1, dtype=torch.int64, device=device)
    path_starts = starts + torch.arange(count, device=device)
    steps = torch.arange(size, device=device) + frames.per_frame(torch.arange(count))
    totals = torch.empty(count, dtype=torch.float64, device=device)

    def search_again(
        utterances: Tensor, bounds: Tensor | None = None, margin: int = 0
    ) -> Alignment:
        for batch in _batches(utterances, frames.lengths, width, device):
            longest = int(frames.lengths[batch[0]])
            own_graphs, batch = graph_index[batch].to(device), batch.to(device)
            slots, own_lengths = tied.column_slots[own_graphs], lengths[batch, None]
            begins, ends = torch.zeros_like(slots), own_lengths.expand(-1, width)
            if bounds is not None:
                begins = (bounds[batch].gather(1, slots.clamp(min=0)) - margin).clamp(min=0)
                ends = (bounds[batch].gather(1, slots + 1) + margin).clamp(max=own_lengths)
            leaves = tied.column_leaves[own_graphs]
            windows = Windows(starts[batch], leaves, slots, begins, ends * (slots >= 0))
            scores = hmm.score(frames.values, windows, longest)
            totals[batch], arcs = best_path(graphs, scores, lengths[batch], own_graphs, search)
            time = torch.arange(longest + 1, device=device)
            path[torch.where(time <= own_lengths, path_starts[batch, None] + time, -1)] = arcs
        return _read_path(
            tied, path.index_select(0, steps), path.index_select(0, steps + 1), totals
        )

    remaining = torch.arange(count)
    if previous is not None:
        num_slots = int(tied.column_slots.max()) + 1
        bounds = slot_bounds(previous, frames, num_slots)
        for margin in margins:
            found = search_again(remaining, bounds, margin)
            shifts = (slot_bounds(found, frames, num_slots) - bounds).abs().amax(1)
            remaining = remaining[((shifts >= margin) | ~found.totals.isfinite()).cpu()[remaining]]
            if not len(remaining):
                return found
    return search_again(remaining)


def _read_path(tied: TiedGraphs, arcs: Tensor, next_arcs: Tensor, totals: Tensor) -> Alignment:
    graphs, lost, arcs = tied.states.graphs, arcs < 0, arcs.clamp(min=0)
    entered = tied.entered.index_select(0, arcs)
    return Alignment(
        tied.states.state_contexts.index_select(0, entered).masked_fill_(lost, -1),
        moves_of(graphs.label.index_select(0, next_arcs.clamp(min=0))).to(torch.int8),
        tied.states.state_slots.index_select(0, entered),
        graphs.aux_label.index_select(0, arcs).masked_fill_(lost, 0),
        totals,
    )


def slot_bounds(alignment: Alignment, frames: Frames, num_slots: int) -> Tensor:
    """The frame (U, slots + 1) at which each slot begins, then the utterance's length."""
    cells = frames.per_frame(torch.arange(len(frames)) * (num_slots + 1) + 1) + alignment.slots
    durations = torch.bincount(cells, minlength=len(frames) * (num_slots + 1))
    return durations.view(len(frames), -1).cumsum(1)


def _batches(
    utterances: Tensor, lengths: Tensor, width: int, device: torch.device
) -> Iterator[Tensor]:
    """Utterances of like length together, the longest first."""
    order = utterances[lengths[utterances].argsort(descending=True)]
    while len(order):
        size = _SCORES_AT_ONCE[device.type] // (max(int(lengths[order[0]]), 1) * width)
        size = (size // torch.get_num_threads() + 1) * torch.get_num_threads()
        yield order[:size]
        order = order[size:]
