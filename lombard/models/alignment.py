"""The best path of each utterance through its graph, under an HMM."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.graphs.tied import TiedGraphs, moves_of
from lombard.models.ring import ring_size, score_ring
from lombard.models.scoring import Scorer, Windows
from lombard.search.decode import Search, best_path
from lombard.search.graphs import Graphs

# A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
_SCORES_AT_ONCE = {"cpu": 2**20, "cuda": 2**27}
_WORTH_A_RING = 300  # Columns.
_MARGINS_IN_A_LONG_UTTERANCE = 5  # In a shorter one, a margin saves little.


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
    the first of the rising `margins`, in frames, of where it was. An utterance whose path reaches
    that limit is searched again with the next margin, and after the last with none.
    """
    graphs, device = tied.weighted(hmm.transitions, grammar_weight), frames.device
    count, size, width = len(frames), len(frames.values), tied.column_slots.shape[1]
    graph_index = torch.arange(count) * (len(graphs) > 1)
    starts, lengths = frames.starts.to(device), frames.lengths.to(device)
    # Each utterance has one arc more than it has frames. One more place takes the padding.
    path = torch.full((size + count + 1,), -1, device=device)
    path_starts = starts + torch.arange(count, device=device)
    steps = torch.arange(size, device=device) + frames.per_frame(torch.arange(count))
    totals = torch.empty(count, dtype=torch.float64, device=device)

    def search_again(
        utterances: Tensor, bounds: Tensor | None = None, margin: int = 0
    ) -> Alignment:
        own, columns, score = _columns(hmm, tied, graphs, bounds, margin)
        # A GPU's search keeps every state of every frame, whatever the scores take.
        for batch in _batches(
            utterances, frames.lengths, columns if totals.is_cpu else width, device
        ):
            longest = int(frames.lengths[batch[0]])
            own_graphs, batch = graph_index[batch].to(device), batch.to(device)
            slots, own_lengths = tied.column_slots[own_graphs], lengths[batch, None]
            begins, ends = torch.zeros_like(slots), own_lengths.expand(-1, width)
            if bounds is not None:
                begins = (bounds[batch].gather(1, slots.clamp(min=0)) - margin).clamp(min=0)
                ends = (bounds[batch].gather(1, slots + 1) + margin).clamp(max=own_lengths)
            leaves = tied.column_leaves[own_graphs]
            windows = Windows(starts[batch], leaves, slots, begins, ends * (slots >= 0))
            scores = score(frames.values, windows, longest)
            totals[batch], arcs = best_path(own, scores, lengths[batch], own_graphs, search)
            time = torch.arange(arcs.shape[1], device=device)
            path[torch.where(time <= own_lengths, path_starts[batch, None] + time, -1)] = arcs
        return _read_path(
            tied, path.index_select(0, steps), path.index_select(0, steps + 1), totals
        )

    remaining = torch.arange(count)
    if previous is not None:
        num_slots = int(tied.column_slots.max()) + 1
        bounds = slot_bounds(previous, frames, num_slots)
        for margin in margins:
            long = frames.lengths > _MARGINS_IN_A_LONG_UTTERANCE * margin
            if not long[remaining].any():
                break
            found = search_again(remaining[long[remaining]], bounds, margin)
            shifts = (slot_bounds(found, frames, num_slots) - bounds).abs().amax(1)
            unsure = ((shifts >= margin) | ~found.totals.isfinite()).cpu() | ~long
            remaining = remaining[unsure[remaining]]
            if not len(remaining):
                return found
    return search_again(remaining)


def _columns(
    hmm: Scorer, tied: TiedGraphs, graphs: Graphs, bounds: Tensor | None, margin: int
) -> tuple[Graphs, int, Callable[[Tensor, Windows, int], Tensor]]:
    """The graphs over as few columns as will do, their number, and what scores them."""
    width, leaves = tied.column_slots.shape[1], len(hmm.transitions)

    def score_every_leaf(values: Tensor, windows: Windows, frames: int) -> Tensor:
        return hmm.score(values, Windows.whole(windows.starts, windows.ends[:, 0], leaves), frames)

    if bounds is None and width > leaves:
        return graphs.with_labels(tied.leaf_labels(), graphs.score), leaves, score_every_leaf
    if bounds is not None and width > _WORTH_A_RING:
        size = ring_size(tied.column_slots.expand(len(bounds), -1), bounds, margin)
        labels = torch.where(graphs.label < 0, graphs.label, graphs.label % size)
        return graphs.with_labels(labels, graphs.score), size, partial(score_ring, hmm, size=size)
    return graphs, width, hmm.score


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
