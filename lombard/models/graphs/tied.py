"""State graphs under one tree, with a column of scores for each tied state."""

from dataclasses import dataclass

import torch
from torch import Tensor

from lombard.models.gmm.tree import Tree
from lombard.models.graphs.states import StateGraphs
from lombard.models.topology import EXIT, MOVES
from lombard.search.graphs import FINAL_LABEL, Graphs, offsets_of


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
        transitions = state_leaves[first_states + graphs.source] * MOVES + moves_of(graphs.label)
        per_arc = (state_columns[entered], transitions.clamp(min=-1) + 1, entered)
        labels, transitions, entered = (tensor.int() for tensor in per_arc)
        return cls(states, leaves, labels, transitions, entered, column_leaves, column_slots)

    def leaf_labels(self) -> Tensor:
        """In place of `labels`, for scores that have a column for each tied state."""
        return self.leaves[self.states.state_contexts[self.entered]].int()

    def weighted(self, transitions: Tensor, grammar_weight: float) -> Graphs:
        graphs = self.states.graphs
        table = torch.cat([transitions.new_zeros(1), transitions.flatten()]).to(graphs.device)
        scores = table.index_select(0, self.transitions).add_(graphs.score, alpha=grammar_weight)
        return graphs.with_labels(self.labels, scores)


def moves_of(labels: Tensor) -> Tensor:
    return torch.where(labels == FINAL_LABEL, EXIT, labels)
