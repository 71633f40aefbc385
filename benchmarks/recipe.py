"""Train and decode one system of the paper's size, beside Kaldi: `python -m benchmarks.recipe`.

Both sides get the same frames, schedule, sizes and cores.
"""

import argparse
import math
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks import kaldi, systems
from benchmarks.kaldi.programs import Cost
from benchmarks.measure import Comparison, Measured, measure, print_comparisons
from benchmarks.workloads import paper_size_workload
from lombard.language.grid import GRID_LEXICON, grid_grammar

TRAINING_TARGET, DECODING_TARGET, MEMORY_TARGET = 10, 3, 4e9
# The two trees and starts differ, and so do the scales of LDA and MLLT: in nats a frame.
LIKELIHOOD_TOLERANCE = 1.0


def main(scale: float) -> int:
    workload, options, jobs = (
        paper_size_workload(scale),
        systems.LIKE_KALDI,
        torch.get_num_threads(),
    )
    train, test = workload.train, workload.test
    frames, test_frames = systems.normalised(train), systems.normalised(test)
    # Numba compiles once for an installation, as Kaldi was compiled once.
    few = replace(train, transcripts=dict(list(train.transcripts.items())[:20]))
    few = replace(few, speakers=dict.fromkeys(few.transcripts, "one"))
    systems.train(few, frames[:20], options)

    training = measure(lambda: systems.train(train, frames, options), repeats=1, warm_up=False)
    recogniser = systems.grid_recogniser(training.result)
    decoding = measure(lambda: recogniser.recognise(test_frames), repeats=3)
    with tempfile.TemporaryDirectory() as folder:
        system = kaldi.train(
            train.features,
            train.transcripts,
            train.speakers,
            GRID_LEXICON,
            Path(folder),
            leaves=options.leaves,
            gaussians=options.gaussians,
            mono_delta_order=options.mono_deltas,
            jobs=jobs,
        )
        decodings = [kaldi.decode(system, test.features, grid_grammar(), jobs=jobs) for _ in "123"]
    decoded = min(decodings, key=lambda each: each.cost.wall_seconds)

    curves = {name: curve[-1] for name, curve in training.result.curves.items()}
    likelihood = curves["speaker-adaptive/log-likelihood per frame"]
    hypotheses = {name: r.words for name, r in zip(test.features, decoding.result, strict=True)}
    ours, theirs = (systems.keyword_accuracy(test, h) for h in (hypotheses, decoded.hypotheses))
    print(f"{sum(map(len, frames)):,} frames of resampled real speech, on {jobs} cores")
    print("| System | Tied states | Gaussians | Log-likelihood a frame | Keywords right |")
    print("|---|---|---|---|---|")
    sizes = (curves[f"speaker-adaptive/{name}"] for name in ("tied states", "Gaussians"))
    for name, leaves, gaussians, fit, accuracy in (
        ("Ours", *sizes, likelihood, ours),
        ("Kaldi", system.final.leaves, system.final.gaussians, system.final.log_likelihood, theirs),
    ):
        print(f"| {name} | {leaves:.0f} | {gaussians:,.0f} | {fit:.2f} | {accuracy:.1f}% |")
    print()
    status = print_comparisons(
        [
            Comparison(
                f"Train on {len(frames):,} utterances",
                training,
                "Kaldi",
                _measured(system.cost),
                TRAINING_TARGET,
            ),
            Comparison(
                f"Decode {len(test_frames):,} utterances twice",
                decoding,
                "Kaldi",
                _measured(decoded.cost),
                DECODING_TARGET,
            ),
        ]
    )
    # Two standard errors of a difference between two such accuracies.
    chance = 2 * math.sqrt(2 * theirs * (100 - theirs) / (2 * len(test_frames)))
    if likelihood < system.final.log_likelihood - LIKELIHOOD_TOLERANCE or ours < theirs - chance:
        raise SystemExit("Our system fits or recognises worse than Kaldi's.")
    if scale == 1 and training.peak_bytes > MEMORY_TARGET:
        raise SystemExit(f"Training took more than {MEMORY_TARGET / 1e9:g} GB.")
    return status


def _measured(cost: Cost) -> Measured:
    return Measured(cost.wall_seconds, cost.peak_bytes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="times the paper's data")
    if not kaldi.kaldi_installed():
        raise SystemExit("Kaldi is not installed. Run .ci/install-kaldi.")
    raise SystemExit(main(parser.parse_args().scale))
