"""The best path of each utterance through its graph, under an HMM."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.models.gmm.kernels import Windows, score_windows
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.gmm.tree import Tree
from lombard.models.state_graphs import StateGraphs
from lombard.models.topology import EXIT, MOVES
from lombard.search.decode import Search, best_path
from lombard.search.graphs import FINAL_LABEL, Graphs, offsets_of

# A CPU is fastest on what fits its cache, and a GPU with the fewest launches.
_SCORES_AT_ONCE = {"cpu": 2**20, "cuda": 2**27}


class Scorer(Protocol):
    """An HMM with outputs of any kind."""

    @property
    def transitions(self) -> Tensor: ...

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor: ...


Found = TypeVar("Found")
# A search of some graph: what it found, and the tied state of each frame, or -1.
Finder = Callable[[Scorer, Frames], tuple[Found, Tensor]]


class Hmm(NamedTuple):
    tree: Tree
    transitions: Tensor  # (tied states, MOVES) log probabilities
    mixtures: Mixtures

    def score(self, values: Tensor, windows: Windows, frames: int) -> Tensor:
        return score_windows(self.mixtures, values, windows, frames)


class Alignment(NamedTuple):
    """Each but the last has an entry for every frame. Without a path, contexts are -1."""

    contexts: Tensor  # int32: a row of `StateGraphs.contexts`
    moves: Tensor  # int8: how the path goes on after the frame
    slots: Tensor  # int32: see `PhoneGraph`
    words: Tensor  # int32: the word that begins in the frame, or 0
    totals: Tensor  # (U,) float64: the path's score, or -inf


@dataclass(frozen=True, eq=False)
class TiedGraphs:
    """State graphs under one tree. A graph has a column of scores for each slot and tied state.

    Only sentences have slots that follow one another. In any other graph, all count as one.
    """

    states: StateGraphs
    leaves: Tensor  # (K + 1,) int64: the tied state of each context, then -1
    labels: Tensor  # (A,) int32: each arc's column
    transitions: Tensor  # (A,) int32: each arc's place in `Hmm.transitions` from 1, or 0 at a start
    entered: Tensor  # (A,) int32: the state that each arc enters, counted through all graphs
    column_leaves: Tensor  # (G, C) int64, like the next
    column_slots: Tensor  # -1 for padding

    @classmethod
    def of(cls, states: StateGraphs, tree: Tree, sentences: bool) -> "TiedGraphs":
        graphs = states.graphs
        leaves = torch.cat([tree.leaves_of(states.contexts), states.contexts.new_full((1,), -1)])
        state_leaves = leaves[states.state_contexts]
        emits = state_leaves >= 0
        slots = states.state_slots.long() * sentences
        num_slots, owners = int(slots.max()) + 1, torch.repeat_interleave(graphs.num_states.long())
        keys = (owners * num_slots + slots) * len(tree) + state_leaves
        keys, column_of_states = keys[emits].unique(return_inverse=True)
        column_owners = keys // (num_slots * len(tree))
        widths = torch.bincount(column_owners, minlength=len(graphs))
        places = torch.arange(len(keys), device=keys.device) - offsets_of(widths)[column_owners]
        column_leaves = keys.new_zeros(len(graphs), int(widths.max()))
        column_slots = column_leaves - 1
        column_leaves[column_owners, places] = keys % len(tree)
        column_slots[column_owners, places] = keys // len(tree) % num_slots

        state_columns = torch.full_like(state_leaves, FINAL_LABEL)
        state_columns[emits] = places[column_of_states]
        first_states = states.state_offsets[graphs.graph_of_arcs()]
        entered = first_states + graphs.destination
        transitions = state_leaves[first_states + graphs.source] * MOVES + _moves(graphs.label)
        per_arc = (state_columns[entered], transitions.clamp(min=-1) + 1, entered)
        labels, transitions, entered = (tensor.int() for tensor in per_arc)
        return cls(states, leaves, labels, transitions, entered, column_leaves, column_slots)

    def weighted(self, transitions: Tensor, grammar_weight: float) -> Graphs:
        graphs = self.states.graphs
        table = torch.cat([transitions.new_zeros(1), transitions.flatten()]).to(graphs.device)
        scores = table.index_select(0, self.transitions).add_(graphs.score, alpha=grammar_weight)
        return graphs.with_labels(self.labels, scores)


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


def _moves(labels: Tensor) -> Tensor:
    return torch.where(labels == FINAL_LABEL, EXIT, labels)


def _read_path(tied: TiedGraphs, arcs: Tensor, next_arcs: Tensor, totals: Tensor) -> Alignment:
    graphs, lost, arcs = tied.states.graphs, arcs < 0, arcs.clamp(min=0)
    entered = tied.entered.index_select(0, arcs)
    return Alignment(
        tied.states.state_contexts.index_select(0, entered).masked_fill_(lost, -1),
        _moves(graphs.label.index_select(0, next_arcs.clamp(min=0))).to(torch.int8),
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
