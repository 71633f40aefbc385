"""Search beside real k2: `.venv-k2/bin/python -m benchmarks.search [--device cuda]`.

Graphs have the sizes of Grid's, and scores are synthetic. On a GPU, k2 is used if it is there.
"""

from __future__ import annotations

import argparse
import importlib.util
from functools import partial
from typing import Any

import torch
from torch import Tensor

from benchmarks.measure import Comparison, measure, measure_on_gpu, print_comparisons
from lombard.search.decode import best_path, total_score
from lombard.search.graphs import Graphs
from lombard.search.k2_graphs import to_k2
from tests.search import workloads

FRAMES, UTTERANCES, CPU_TARGET = 250, {"cpu": 64, "cuda": 256}, 5
# Seconds on an H100, for a transcript's graph and for the grammar.
GPU_TARGETS = {"Loss and gradient": (0.002, 0.005), "Best path": (0.0005, 0.0025)}
BEAM = 10.0  # What k2's own recipes use.


def our_loss(graphs: Graphs, scores: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    total = total_score(graphs, scores, lengths)
    return total.detach(), torch.autograd.grad(total.sum(), scores)[0]


def our_path(graphs: Graphs, scores: Tensor, lengths: Tensor) -> tuple[Tensor]:
    return (best_path(graphs, scores, lengths).total,)


def k2_lattices(fsa: Any, scores: Tensor, beam: float) -> Any:
    import k2

    segments = torch.tensor([(b, 0, FRAMES) for b in range(len(scores))], dtype=torch.int32)
    return k2.intersect_dense(fsa, k2.DenseFsaVec(scores, segments), beam)


def k2_loss(fsa: Any, scores: Tensor, beam: float = BEAM) -> tuple[Tensor, Tensor]:
    lattices = k2_lattices(fsa, scores, beam)
    total = lattices.get_tot_scores(use_double_scores=True, log_semiring=True)
    return total.detach(), torch.autograd.grad(total.sum(), scores)[0]


def k2_path(fsa: Any, scores: Tensor, beam: float = 0.1) -> tuple[Tensor]:
    """The best path survives any beam, and the narrowest is the fastest."""
    import k2

    best = k2.shortest_path(k2_lattices(fsa, scores.detach(), beam), use_double_scores=True)
    return (best.get_tot_scores(use_double_scores=True, log_semiring=False),)


def main(device: str) -> int:
    torch.set_num_threads(1)
    count, timed = UTTERANCES[device], measure if device == "cpu" else measure_on_gpu
    noise = torch.randn(count, FRAMES, workloads.COLUMNS, generator=torch.manual_seed(0))
    scores = noise.log_softmax(2).to(device).requires_grad_()
    lengths = torch.full((count,), FRAMES, device=device)
    shapes = {"transcripts": workloads.transcripts(count), "grammar": workloads.grammar()}
    rows, missed = [], []
    for work, ours, theirs in (
        ("Loss and gradient", our_loss, k2_loss),
        ("Best path", our_path, k2_path),
    ):
        for (name, shape), limit in zip(shapes.items(), GPU_TARGETS[work]):
            graphs, peer = shape.to(device), None
            measured = timed(partial(ours, graphs, scores, lengths))
            if device == "cpu" or importlib.util.find_spec("k2"):
                import k2

                fsa = k2.arc_sort(to_k2(graphs.select([b % len(graphs) for b in range(count)])))
                peer = timed(partial(theirs, fsa, scores))
                # With nothing pruned, k2 must give what we do.
                for found, exact in zip(measured.result, theirs(fsa, scores, 1e4)):
                    torch.testing.assert_close(found, exact, atol=2e-3, rtol=0)
            label, target = f"{work}, {count} × {name}", CPU_TARGET if device == "cpu" else None
            rows.append(Comparison(label, measured, "k2", peer, target))
            if device == "cuda" and measured.seconds > limit:
                missed.append(f"MISSED on {torch.cuda.get_device_name()}: {label}, {limit} s")
    status = print_comparisons(rows)
    print(*missed, sep="\n")
    return status or len(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(UTTERANCES), default="cpu")
    raise SystemExit(main(parser.parse_args().device))
