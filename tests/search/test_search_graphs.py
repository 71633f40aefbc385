import dataclasses
import math
import pickle
import random

import pytest
import torch

from lombard.search.graphs import Arc, Graphs
from lombard.search.k2_graphs import from_k2, to_k2
from tests.search.engines import require_k2
from tests.search.workloads import chain, random_graph

NAMES = [field.name for field in dataclasses.fields(Graphs) if field.init]
LISTS = [random_graph(random.Random(0), 6, 4), [], chain([2, 1]), [(0, 3, -1)], [(0, 1, -1)]]


def contents(graphs):
    return {name: (getattr(graphs, name).dtype, getattr(graphs, name).tolist()) for name in NAMES}


def test_arc_lists_are_sorted_by_source_and_otherwise_keep_their_order():
    graphs = Graphs.from_arcs([[(1, 2, -1), Arc(0, 1, 5, 7, -0.5), (0, 0, 3)], [], [(0, 1, -1)]])
    assert {name: values for name, (_, values) in contents(graphs).items()} == {
        "source": [0, 0, 1, 0],
        "destination": [1, 0, 2, 1],
        "label": [5, 3, -1, -1],
        "aux_label": [7, 0, 0, 0],
        "score": [-0.5, 0, 0, 0],
        "arc_offsets": [0, 3, 3, 4],
        "num_states": [3, 0, 2],
    }
    assert (len(graphs), graphs.num_columns) == (3, 6)


@pytest.mark.parametrize("indices", [[2, 0, 1, 2, 4], [1], []])
def test_select(indices, device):
    selected = Graphs.from_arcs(LISTS).to(device).select(indices)
    assert contents(selected) == contents(Graphs.from_arcs(LISTS[i] for i in indices))


@pytest.mark.parametrize("index", [-1, 5])
def test_select_refuses_an_index_out_of_range(index):
    with pytest.raises(ValueError, match=r"\[0, 5\)"):
        Graphs.from_arcs(LISTS).select([0, index])


def test_concatenate():
    parts = [Graphs.from_arcs(LISTS[:2]), Graphs.concatenate([]), Graphs.from_arcs(LISTS[2:])]
    assert contents(Graphs.concatenate(parts)) == contents(Graphs.from_arcs(LISTS))


def test_with_labels_shares_only_what_the_structure_decides():
    graphs = Graphs.from_arcs([chain([0, 1])])
    assert graphs.num_columns == 2
    changed = graphs.with_labels(torch.tensor([4, 4, 8, 8, -1]).int(), graphs.score)
    assert changed.num_columns == 9
    assert changed.structure_cache is graphs.structure_cache
    assert graphs.select([0]).structure_cache is not graphs.structure_cache
    assert graphs.to("cpu") is graphs


@pytest.mark.parametrize("label", [[4, 4, 8, 8, 0], [4, -1, 8, 8, -1], [4, -1]])
def test_with_labels_keeps_the_conventions(label):
    graphs = Graphs.from_arcs([chain([0, 1])])
    with pytest.raises(ValueError, match="label"):
        graphs.with_labels(torch.tensor(label).int(), graphs.score)


def test_graphs_can_be_sent_to_another_process():
    graphs = Graphs.from_arcs(LISTS)
    assert contents(pickle.loads(pickle.dumps(graphs))) == contents(graphs)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("source", [1, 0, 1], "sorted by source"),
        ("source", [0, 1, 2], "other than the final"),
        ("source", [-1, 1, 1], "leave a state"),
        ("destination", [1, 3, 2], "enter a state"),
        ("destination", [1, -1, 2], "enter a state"),
        ("label", [0, -1, -1], "label -1"),
        ("label", [0, 0, 0], "label -1"),
        ("label", [0, -2, -1], "label -1"),
        ("score", [0, math.nan, 0], "NaN"),
        ("score", [0, math.inf, 0], "NaN"),
        ("aux_label", [0, 0], "2 entries for 3 arcs"),
        ("arc_offsets", [0, 2], "arc_offsets"),
        ("arc_offsets", [0, 1, 3], "arc_offsets"),
        ("num_states", [1], "separate final state"),
    ],
)
def test_broken_conventions_are_named(name, values, message):
    graphs = Graphs.from_arcs([chain([0])])
    broken = torch.tensor(values, dtype=getattr(graphs, name).dtype)
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(graphs, **{name: broken})


def test_a_wrong_dtype_is_named():
    graphs = Graphs.from_arcs([chain([0])])
    with pytest.raises(ValueError, match=r"label must be a 1-D torch\.int32"):
        dataclasses.replace(graphs, label=graphs.label.long())


class TestK2:
    TEXT = "0 1 5 50 -0.25\n0 0 2 20 0.5\n1 3 -1 -1 1.5\n3"

    @pytest.fixture(autouse=True)
    def _k2(self):
        require_k2()

    @pytest.mark.parametrize("lists", [LISTS, LISTS[1:2], LISTS[:1]])
    def test_round_trip(self, lists, device):
        graphs = Graphs.from_arcs(lists).to(device)
        assert contents(from_k2(to_k2(graphs))) == contents(graphs)

    def test_agrees_with_the_text_format(self):
        import k2

        fsa = k2.Fsa.from_str(self.TEXT, acceptor=False)
        graphs = Graphs.from_arcs([[(0, 1, 5, 50, -0.25), (0, 0, 2, 20, 0.5), (1, 3, -1, -1, 1.5)]])
        assert contents(from_k2(fsa)) == contents(graphs)
        assert k2.to_str(to_k2(graphs)[0]) == k2.to_str(fsa)

    def test_an_acceptor_emits_its_labels(self):
        import k2

        assert from_k2(k2.linear_fsa([3, 4])).aux_label.tolist() == [3, 4, -1]

    def test_ragged_auxiliary_labels_are_refused(self):
        import k2

        fsa = k2.linear_fsa([3])
        fsa.aux_labels = k2.RaggedTensor([[1, 2], []])
        with pytest.raises(ValueError, match="ragged"):
            from_k2(fsa)
