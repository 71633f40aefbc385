"""From a graph of phones in context to one of tied states, each of which reads one frame.

Kaldi composes with the HMMs, determinises and adds loops; kaldifst cannot add the loops. With
three states a phone, the same graph can be written down: the phones that leave a state share their
first and second tied states, and those that enter one share their last.
"""

import numpy as np
import torch
from torch import Tensor

from lombard.models.dictation.fst_arrays import ARC, FstArrays
from lombard.models.gmm.tree import Tree
from lombard.models.topology import EXIT, SILENCE, SILENCE_STATES

# Frames are scaled by the weight of each search, but the moves between them only once, here.
MOVE_SCALE = 0.1


class _Graph:
    """Grows around the states of the phones' graph. An arc reads the tied state that it enters."""

    def __init__(self, states: int) -> None:
        self.states = states
        self.sources: list[np.ndarray] = []
        self.arcs: list[np.ndarray] = []

    def new_states(self, count: int) -> np.ndarray:
        self.states += count
        return np.arange(self.states - count, self.states)

    def add(
        self,
        sources: np.ndarray,
        destinations: np.ndarray,
        leaves: np.ndarray | int,
        costs: np.ndarray | float,
        words: np.ndarray | int = 0,
    ) -> None:
        """A leaf of -1 reads nothing."""
        arcs = np.empty(len(sources), ARC)
        arcs["input"], arcs["output"] = leaves + 1, words
        arcs["cost"], arcs["destination"] = costs, destinations
        self.sources.append(sources.astype(np.int32))
        self.arcs.append(arcs)


def expand_phones(
    phones: FstArrays, windows: list[list[int]], tree: Tree, transitions: Tensor
) -> FstArrays:
    """Input label n of `phones` is the context `windows[n]` if that has three phones, from 1."""
    is_phone = np.array([len(window) == 3 for window in windows])
    triples = (torch.tensor([w if len(w) == 3 else [0] * 3 for w in windows]) - 1).clamp(
        min=SILENCE
    )
    pad = torch.nn.functional.pad
    leaves = [
        tree.leaves_of(pad(triples, (0, 1), value=s)).numpy() for s in range(tree.speech_states)
    ]
    labels, costs = phones.arcs["input"], (-MOVE_SCALE * transitions).numpy()
    speech = (triples[:, 1] != SILENCE).numpy()[labels]
    silent, empty = is_phone[labels] & ~speech, ~is_phone[labels]

    graph, marks = _Graph(len(phones.finals)), phones.arcs[empty]
    graph.add(phones.sources[empty], marks["destination"], -1, marks["cost"], marks["output"])
    _add_silences(graph, phones.sources[silent], phones.arcs[silent], costs)
    crowded = np.zeros(len(phones.finals), bool)
    crowded[phones.arcs["destination"][~speech]] = crowded[phones.start] = True
    arcs = phones.arcs[speech]
    _add_speech(
        graph, phones.sources[speech], arcs, [own[arcs["input"]] for own in leaves], costs, crowded
    )
    finals = np.pad(phones.finals, (0, graph.states - len(phones.finals)), constant_values=np.inf)
    return FstArrays(
        phones.start, finals, np.concatenate(graph.sources), np.concatenate(graph.arcs)
    )


def _add_silences(graph: _Graph, sources: np.ndarray, arcs: np.ndarray, costs: np.ndarray) -> None:
    """The tied states of silence are the first, in order."""
    ends, which = np.unique(arcs["destination"], return_inverse=True)
    inner = [graph.new_states(len(ends)) for _ in range(SILENCE_STATES)]
    graph.add(sources, inner[0][which], 0, arcs["cost"], arcs["output"])
    for state, move in zip(*np.nonzero(np.isfinite(costs[:SILENCE_STATES])), strict=True):
        onward, leaf = (ends, -1) if move == EXIT else (inner[move], move)
        graph.add(inner[state], onward, leaf, costs[state, move])


def _add_speech(
    graph: _Graph,
    sources: np.ndarray,
    arcs: np.ndarray,
    leaves: list[np.ndarray],
    costs: np.ndarray,
    crowded: np.ndarray,
) -> None:
    """A state's way out is paid for on the way in. `crowded` states are also entered otherwise."""
    owed, size = arcs["cost"].copy(), len(costs)
    for state, own in enumerate(leaves[:-1]):
        keys, which = np.unique(sources * size + own, return_inverse=True)
        # The cheapest phone's cost is paid at once, so that pruning sees it early.
        least = np.full(len(keys), np.inf, np.float32)
        np.minimum.at(least, which, owed)
        nodes, (before, leaf) = graph.new_states(len(keys)), np.divmod(keys, size)
        graph.add(before, nodes, leaf, least + costs[leaf, state + 1])
        graph.add(nodes, nodes, leaf, costs[leaf, state])
        sources, owed = nodes[which], owed - least[which]

    keys, which = np.unique(
        arcs["destination"].astype(np.int64) * size + leaves[-1], return_inverse=True
    )
    after, leaf = np.divmod(keys, size)
    # A state that only one tied state enters can be that tied state itself.
    apart, nodes = crowded[after] | (np.bincount(after)[after] > 1), after.copy()
    nodes[apart] = graph.new_states(int(apart.sum()))
    graph.add(sources, nodes[which], leaves[-1], owed + costs[leaves[-1], EXIT], arcs["output"])
    graph.add(nodes, nodes, leaf, costs[leaf, len(leaves) - 1])
    graph.add(nodes[apart], after[apart], -1, 0.0)
