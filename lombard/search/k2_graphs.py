"""Conversion between `Graphs` and `k2.Fsa`, which loses nothing in either direction."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from lombard.search.decode import Search
from lombard.search.graphs import Graphs, offsets_of

if TYPE_CHECKING:
    import k2


def to_k2(graphs: Graphs) -> k2.Fsa:
    """An FsaVec with the same states, the same arcs in the same order, and `aux_labels`."""
    Search.k2.require()
    import k2

    # Given only arcs, k2 would guess where graphs end, and miss empty graphs and unused states.
    state_offsets = offsets_of(graphs.num_states)
    sources = state_offsets[graphs.graph_of_arcs()] + graphs.source
    out_degrees = torch.bincount(sources, minlength=int(state_offsets[-1]))
    states, arcs = (
        k2.ragged.create_ragged_shape2(row_splits=splits.int())
        for splits in (state_offsets, offsets_of(out_degrees))
    )
    columns = [graphs.source, graphs.destination, graphs.label, graphs.score.view(torch.int32)]
    ragged = k2.fsa.RaggedArc(states.compose(arcs), torch.stack(columns, dim=1))
    return k2.Fsa(ragged, aux_labels=graphs.aux_label.clone())


def from_k2(fsa: k2.Fsa) -> Graphs:
    """The graphs of an Fsa or FsaVec. An acceptor's labels serve as its auxiliary labels.

    Attributes other than labels, auxiliary labels and scores stay behind.
    """
    import k2

    if len(fsa.shape) == 2:
        fsa = k2.create_fsa_vec([fsa])
    aux_label = getattr(fsa, "aux_labels", fsa.labels)
    if not isinstance(aux_label, torch.Tensor):
        raise ValueError(
            "This Fsa has ragged aux_labels, but an arc of Graphs holds exactly one: "
            "replace them with a 1-D int32 tensor, such as each arc's index into them."
        )
    source, destination, label, _ = fsa.arcs.values().clone().unbind(1)
    state_offsets = fsa.arcs.row_splits(1).long()
    return Graphs(
        source,
        destination,
        label,
        aux_label.clone(),
        fsa.scores.detach().clone(),
        arc_offsets=fsa.arcs.row_splits(2).long()[state_offsets],
        num_states=state_offsets.diff().int(),
    )
