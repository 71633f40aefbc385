"""Accuracy on real GRID speech, beside Kaldi's: `python -m benchmarks.accuracy`.

Ours is the `baseline` experiment as a user runs it. Kaldi gets the same trimmed mixtures.
"""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from rich.console import Console

from benchmarks import kaldi
from benchmarks.measure import real_data
from benchmarks.systems import keyword_accuracy
from benchmarks.workloads import Workload, grid_workload
from lombard.analysis.summary import summarise
from lombard.corpora.grid import read_grid_alignment
from lombard.language.grid import GRID_LEXICON, grid_grammar
from lombard.report.results import read_results
from lombard.study.configuration import load_settings
from lombard.study.running import run_study
from lombard.training.saving import load_recogniser
from lombard.training.transcription import align_files

SNRS, SEEDS, LEAVES, GAUSSIANS = (-12.0, -6.0, 0.0), range(3), 2500, 1500
AS_THE_PAPER = ("model.start=uniform", "model.learn_pauses=false")
TOLERANCE = 2.0  # Points by which "as accurate" may be lower.
BOUNDARY_SECONDS, BOUNDARY_TARGET = 0.05, 90.0


def baseline(grid: Path, folder: Path, *overrides: str) -> Path:
    """Run the experiment on GRID's fixed split, and return its folder."""
    paths = {"corpus.root": grid, "corpus.test_list": grid / "test.txt"}
    paths |= {"output_dir": folder / "runs", "cache_dir": folder / "cache"}
    settings = load_settings(
        [
            *("+experiment=baseline", "corpus=grid", f"model.gaussians={GAUSSIANS}"),
            *(f"{name}='{path}'" for name, path in paths.items()),
            *overrides,
        ]
    )
    return run_study(settings, one_of_many=True, console=Console(file=io.StringIO()))


def boundary_errors(grid: Path, run: Path, system: str = "all_clean_fold0") -> np.ndarray:
    """Seconds from the corpus's own, for the start and end of every word of the test sentences."""
    codes = read_results(run)["utterance"].drop_duplicates().str.removeprefix("s1_")
    truths = [read_grid_alignment(grid / "alignments" / "s1" / f"{code}.align") for code in codes]
    files = [grid / "audio" / "s1" / f"{code}.flac" for code in codes]
    texts = [" ".join(word for word, _, _ in truth) for truth in truths]
    found = [
        each.result.word_segments
        for each in align_files(load_recogniser(run / "models" / system), files, texts)
    ]
    ours, theirs = (np.array([word[1:] for s in side for word in s]) for side in (found, truths))
    return (ours - theirs).ravel()


def _ours(folder: Path, *overrides: str) -> list[float]:
    snrs = f"snrs={list(SNRS)}"
    runs = [baseline(real_data() / "grid", folder, snrs, f"seed={n}", *overrides) for n in SEEDS]
    summaries = pd.concat(summarise(read_results(run)) for run in runs)
    return summaries.groupby("snr_db")["accuracy"].mean()[list(SNRS)].tolist()


def kaldi_accuracies(workload: Workload) -> list[float]:
    """After the last stage, and after LDA and MLLT."""
    train, test = workload.train, workload.test
    with tempfile.TemporaryDirectory() as folder:
        given = (train.features, train.transcripts, train.speakers, GRID_LEXICON, Path(folder))
        system = kaldi.train(*given, leaves=LEAVES, gaussians=GAUSSIANS, jobs=1)
        passes = (
            kaldi.decode(system, test.features, grid_grammar(), jobs=1, adapt=adapt)
            for adapt in (True, False)
        )
        return [keyword_accuracy(test, decoded.hypotheses) for decoded in passes]


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder, grid = Path(name), real_data() / "grid"
        rows = {
            "Ours, trimmed": _ours(folder, "corpus.trim=true"),
            "Ours, untrimmed": _ours(folder),
            "Ours, trimmed, as the paper": _ours(folder, "corpus.trim=true", *AS_THE_PAPER),
        }
        errors = boundary_errors(grid, baseline(grid, folder))
    workloads = [grid_workload(snr, seed, trim=True) for snr in SNRS for seed in SEEDS]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        peers = np.reshape(list(pool.map(kaldi_accuracies, workloads)), (len(SNRS), -1, 2)).mean(1)
    rows["Kaldi, trimmed"], rows["Kaldi, trimmed, LDA stage"] = peers.T.tolist()

    print("| Keywords right, real speech |", " | ".join(f"{snr:g} dB" for snr in SNRS), "|")
    print("|---" * (len(SNRS) + 1) + "|")
    for name, accuracies in rows.items():
        print(f"| {name} |", " | ".join(f"{accuracy:.1f}" for accuracy in accuracies), "|")
    within = 100 * np.mean(np.abs(errors) <= BOUNDARY_SECONDS + 1e-9)
    print(f"\n{within:.1f}% of {len(errors):,} clean word boundaries lie within 50 ms of GRID's")
    trimmed, untrimmed = np.array(rows["Ours, trimmed"]), np.array(rows["Ours, untrimmed"])
    checks = {
        "as accurate as Kaldi": (trimmed >= peers.max(1) - TOLERANCE).all(),
        "better than Kaldi at the lowest SNR": trimmed[0] > peers[0].max(),
        "as accurate untrimmed": (untrimmed >= trimmed - TOLERANCE).all(),
        f"{BOUNDARY_TARGET:g}% of boundaries": within >= BOUNDARY_TARGET,
    }
    for name in (missed := [name for name, holds in checks.items() if not holds]):
        print(f"MISSED: {name}")
    return int(bool(missed))


if __name__ == "__main__":
    if not kaldi.kaldi_installed():
        raise SystemExit("Kaldi is not installed. Run .ci/install-kaldi.")
    raise SystemExit(main())
