"""What the two search functions do before and around a back end."""

import math
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from lombard.search.decode import Search, best_path, total_score
from lombard.search.graphs import Graphs
from tests.search.engines import Engine, noise, require_k2
from tests.search.workloads import chain, random_graph

GRAPHS = Graphs.from_arcs([chain([0, 1]), chain([2])])
GOOD = {"graphs": GRAPHS, "scores": noise(2, 4, 3), "lengths": torch.tensor([4, 3])}


@pytest.mark.parametrize("function", [best_path, total_score])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": noise(4, 3)}, "shape"),
        ({"scores": noise(2, 4, 3).double()}, "float32"),
        ({"scores": noise(2, 4, 2)}, "label 2, but scores has 2 columns"),
        ({"scores": noise(2, 4, 3).to("meta")}, r"graphs\.to\(device\)"),
        ({"lengths": torch.tensor([5, 3])}, r"lengths must lie in \[0, 4\]"),
        ({"lengths": torch.tensor([4, -1])}, "lengths must lie"),
        ({"lengths": torch.tensor([4])}, "lengths must be"),
        ({"lengths": torch.tensor([1.0, 0.75])}, "lengths must be"),
        ({"graph_index": torch.tensor([0, 2])}, r"graph_index must lie in \[0, 1\]"),
        ({"graph_index": torch.tensor([0, -1])}, "graph_index must lie"),
        ({"graphs": GRAPHS.select([]), "graph_index": torch.tensor([0, -1])}, "graph_index must"),
        ({"graphs": GRAPHS.select([0, 0, 1])}, "3 graphs for 2 utterances"),
    ],
)
def test_bad_arguments_are_named(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(**GOOD | change)


def test_asking_for_k2_without_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "k2", None)
    with pytest.raises(ImportError, match=r"https://k2-fsa.*search=builtin"):
        best_path(**GOOD, search=Search.k2)


def test_k2_refuses_what_its_16_bit_fields_cannot_hold():
    require_k2()
    with pytest.raises(ValueError, match="70,000 frames"):
        best_path(GRAPHS, noise(2, 70000, 3), torch.tensor([70000, 3]), search=Search.k2)


def test_k2_splits_a_batch_too_large_for_one_lattice(monkeypatch):
    require_k2()
    monkeypatch.setattr("lombard.search.k2_search._GROUP_LATTICE", 100)
    engine = Engine(Search.k2, "cpu")
    assert engine.check(GRAPHS, noise(5, 8, 3), [3, 8, 2, 7, 5], [0, 1, 1, 0, 0]).isfinite().all()


@pytest.mark.parametrize("seed", range(6))
def test_a_trellis_in_pieces_gives_the_path_of_a_whole_one(monkeypatch, seed):
    rng = random.Random(seed)
    graphs = Graphs.from_arcs(
        [chain([0, 1, 2] * 9), *(random_graph(rng, n, 7) for n in (3, 12, 40))]
    )
    # Whole numbers, so that many paths tie.
    scores = noise(8, 64, 7, seed=seed).round().masked_fill(noise(8, 64, 7) > 1.8, -math.inf)
    problem = graphs, scores, [64, 64, 50, 49, 40, 2, 0, 63], [0, 1, 2, 3] * 2
    engine = Engine(Search.builtin, "cpu")
    whole = engine.best_path(*problem)
    monkeypatch.setattr("lombard.search.cpu._MOST_CELLS", 1)
    assert all(map(torch.equal, engine.best_path(*problem), whole))
    assert engine.check(*problem).isfinite().any()


THREADS = """
import sys, numba, torch
from tests.search.engines import Engine, Search, noise
from tests.search.workloads import COLUMNS, transcripts

engine, results = Engine(Search.builtin, "cpu"), []
problem = (transcripts(5), noise(5, 80, COLUMNS), [80, 60, 70, 3, 57])
for threads in (1, 2):
    torch.set_num_threads(threads)
    results.append([*engine.best_path(*problem), *engine.posteriors(*problem)])
    print(torch.get_num_threads(), numba.get_num_threads())
print(all(map(torch.equal, *results)), "triton" in sys.modules)
"""


def test_threads_follow_torch_and_change_nothing_and_triton_stays_unloaded(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    command = [sys.executable, "-c", THREADS]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert output.splitlines() == ["1 1", "2 2", "True False"]


@pytest.mark.cuda
def test_a_search_on_a_gpu_does_not_wait_for_it():
    graphs, scores, lengths = (GOOD[name].to("cuda") for name in GOOD)
    index, expected = torch.tensor([1, 0]), best_path(graphs, scores, lengths)
    torch.cuda.set_sync_debug_mode("error")
    try:
        found = best_path(graphs, scores, lengths)
        total_score(graphs, scores.requires_grad_(), lengths, index).sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(found.arcs, expected.arcs)
