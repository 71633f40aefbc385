"""Graphs of HMM states, which no training changes: every fold and stage shares them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lombard.language.grammar import Grammar
from lombard.models.graphs.phones import EDGE, EVEN_CHANCE, phone_graph
from lombard.models.topology import EXIT, SILENCE, SILENCE_STATES, initial_moves, states_of
from lombard.models.vocabulary import Vocabulary
from lombard.search.graphs import FINAL_LABEL, Graphs, offsets_of, ranges

LEFT, PHONE, RIGHT, STATE = range(4)  # The columns of a context.


@dataclass(frozen=True, eq=False)
class StateGraphs:
    """An arc consumes a frame in the state that it enters.

    Its label is the move by which it leaves its source, its auxiliary label the word that it
    begins, and its score the grammar's log probability. States are listed graph after graph.
    """

    graphs: Graphs
    contexts: Tensor  # (K, 4) int64, sorted: left, phone, right and the state within the phone
    state_contexts: Tensor  # (S,) int32: a row of `contexts`, or -1 for starts and finals
    state_slots: Tensor  # (S,) int32: see `PhoneGraph`

    @classmethod
    def compile(
        cls, grammars: Iterable[Grammar], vocabulary: Vocabulary, pause_chance: float = EVEN_CHANCE
    ) -> "StateGraphs":
        node_lists, link_lists = [], []
        for grammar in grammars:
            graph = phone_graph(grammar, vocabulary, pause_chance)
            node_lists.append(np.array(graph.nodes, dtype=np.int64))
            link_lists.append(np.array(graph.links))
        left, phone, right, slot, word = torch.from_numpy(np.concatenate(node_lists)).T
        links = torch.from_numpy(np.concatenate(link_lists))
        node_counts = torch.tensor([len(nodes) for nodes in node_lists])
        link_counts = torch.tensor([len(each) for each in link_lists])

        # Before a graph's phones comes its start state, and after them its final state.
        sizes, node_offsets = states_of(phone, vocabulary.speech_states), offsets_of(node_counts)
        first = offsets_of(sizes)[:-1] + 2 * torch.repeat_interleave(node_counts) + 1
        state_offsets = offsets_of(sizes)[node_offsets] + 2 * torch.arange(len(node_offsets))

        graph_of_links = torch.repeat_interleave(link_counts)
        starts, ends = links[:, 0] == EDGE, links[:, 1] == EDGE
        before, after = (links[:, :2].long().clamp(min=0) + node_offsets[graph_of_links, None]).T
        arcs = [
            (
                torch.where(starts, state_offsets[graph_of_links], (first + sizes - 1)[before]),
                torch.where(ends, state_offsets[graph_of_links + 1] - 1, first[after]),
                torch.where(ends, FINAL_LABEL, EXIT),
                torch.where(ends, 0, word[after]),
                links[:, 2],
            )
        ]
        moves = initial_moves(vocabulary.speech_states)
        for is_silence, state, move in moves[..., :EXIT].nonzero().tolist():
            base = first[(phone == SILENCE) == is_silence]
            nothing = torch.zeros_like(base)
            arcs.append((base + state, base + move, nothing + move, nothing, nothing.double()))

        emitting, node = ranges(first, sizes), torch.repeat_interleave(sizes)
        shape = (len(vocabulary.phones),) * 3 + (SILENCE_STATES,)
        columns = (left[node], phone[node], right[node], emitting - first[node])
        keys, rows = np.unique(
            np.ravel_multi_index(torch.stack(columns).numpy(), shape), return_inverse=True
        )
        state_contexts = torch.full((int(state_offsets[-1]),), -1, dtype=torch.int32)
        state_contexts[emitting] = torch.from_numpy(rows).int()
        state_slots = torch.zeros_like(state_contexts)
        state_slots[emitting] = slot[node].int()
        return cls(
            _graphs([torch.cat(column) for column in zip(*arcs, strict=True)], state_offsets),
            torch.from_numpy(np.stack(np.unravel_index(keys, shape), axis=1)),
            state_contexts,
            state_slots,
        )

    def __len__(self) -> int:
        return len(self.graphs)

    @cached_property
    def state_offsets(self) -> Tensor:
        return offsets_of(self.graphs.num_states)

    def select(self, indices: Tensor) -> "StateGraphs":
        """The graphs at `indices`, in that order, with the same table of contexts."""
        states = ranges(self.state_offsets[indices], self.graphs.num_states[indices].long())
        return StateGraphs(
            self.graphs.select(indices),
            self.contexts,
            self.state_contexts[states],
            self.state_slots[states],
        )

    def to(self, device: torch.device) -> "StateGraphs":
        tensors = (self.contexts, self.state_contexts, self.state_slots)
        return StateGraphs(self.graphs.to(device), *(tensor.to(device) for tensor in tensors))


def _graphs(columns: list[Tensor], state_offsets: Tensor) -> Graphs:
    """From arcs in any order, whose states are numbered through all the graphs."""
    order = columns[0].argsort(stable=True)
    source, destination, label, word, score = (column[order] for column in columns)
    arc_offsets = torch.searchsorted(source, state_offsets)
    base = state_offsets[:-1].repeat_interleave(arc_offsets.diff())
    return Graphs(
        (source - base).int(),
        (destination - base).int(),
        label.int(),
        word.int(),
        score.float(),
        arc_offsets,
        state_offsets.diff().int(),
    )
