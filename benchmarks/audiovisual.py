"""Lips, networks and fusion on real GRID speech: `python -m benchmarks.audiovisual`.

Ours is the `baseline` experiment as a user runs it, each study on one core.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import torch

from benchmarks import kaldi
from benchmarks.accuracy import SEEDS, SNRS, TOLERANCE, baseline, kaldi_accuracies
from benchmarks.literal_lips import write_detected_landmarks
from benchmarks.measure import real_data
from benchmarks.workloads import grid_workload, lip_workload
from lombard.analysis.summary import summarise
from lombard.corpora.grid import prepare_grid
from lombard.corpora.mouths import LandmarkSource, find_mouths
from lombard.report.results import read_results

LEAST_DCT, MOST_MINUTES = 70.0, 30.0
ENDS = [SNRS[0], SNRS[-1]]


def _ours(folder: Path, snrs: list[float], seeds: range, *overrides: str) -> list[float]:
    grid, listed = real_data() / "grid", f"snrs={list(snrs)}"
    runs = [baseline(grid, folder, listed, f"seed={seed}", *overrides) for seed in seeds]
    summaries = pd.concat(summarise(read_results(run)) for run in runs)
    return summaries.groupby("snr_db")["accuracy"].mean().reindex(SNRS).tolist()


def _detected(folder: Path) -> list[float]:
    write_detected_landmarks(prepare_grid(real_data() / "grid"), folder / "landmarks")
    return _ours(folder, SNRS, SEEDS, "modality=video", f"landmarks='{folder / 'landmarks'}'")


def _kaldi_audio() -> list[float]:
    return [max(kaldi_accuracies(grid_workload(snr, 0, trim=True))) for snr in SNRS]


def _kaldi_lips(folder: Path) -> list[float]:
    return [max(kaldi_accuracies(lip_workload(folder / "cache" / "mouths")))] * len(SNRS)


def _timed(name: str, work: Callable[..., list[float]], *arguments: object) -> np.ndarray:
    """Accuracies, then the minutes of one core."""
    start = time.process_time()
    row = np.array([*work(*arguments), (time.process_time() - start) / 60])
    print(f"| {name} |", " | ".join(f"{value:.1f}" for value in row), "|", flush=True)
    return row


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder, once = Path(name), range(1)
        find_mouths(
            prepare_grid(real_data() / "grid"), LandmarkSource(), folder / "cache" / "mouths"
        )
        jobs = {
            "Network, sound": (_ours, folder, SNRS, once, "model=neural"),
            "GMM, sound": (_ours, folder, SNRS, SEEDS),
            "GMM, lip DCT": (_ours, folder, SNRS, SEEDS, "modality=video"),
            "GMM, both": (_ours, folder, ENDS, SEEDS, "modality=both"),
            "Network, mouth pixels": (_ours, folder, SNRS, once, "model=neural", "modality=video"),
            "Network, both": (_ours, folder, ENDS, once, "model=neural", "modality=both"),
            "Kaldi, lip DCT": (_kaldi_lips, folder),
            "Kaldi, sound": (_kaldi_audio,),
            "GMM, lip DCT, face detected in every frame": (_detected, folder),
        }
        print("| Keywords right |", " | ".join(f"{snr:g} dB" for snr in SNRS), "| Minutes |")
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            pool = joblib.Parallel(torch.get_num_threads(), batch_size=1)
            rows = pool(joblib.delayed(_timed)(name, *job) for name, job in jobs.items())
    network, gmm, dct, fused, pixels, joint, kaldi_dct, peer, detected = (r[:-1] for r in rows)

    def fewer(ours: np.ndarray, other: np.ndarray) -> float:
        return 100 * (1 - (100 - ours.mean()) / (100 - other.mean()))

    checks = {
        f"the DCT gets {LEAST_DCT:g}%": dct[0] >= LEAST_DCT,
        "the DCT is as accurate as Kaldi": dct[0] >= kaldi_dct[0] - TOLERANCE,
        "tracking is as accurate as detection": dct[0] >= detected[0] - TOLERANCE,
        f"30% fewer errors than Kaldi: {fewer(network, peer):.0f}": fewer(network, peer) >= 30,
        f"15% fewer than the GMM: {fewer(network, gmm):.0f}": fewer(network, gmm) >= 15,
        f"15% fewer than the DCT: {fewer(pixels, dct):.0f}": fewer(pixels, dct) >= 15,
        f"in {MOST_MINUTES:g} minutes": rows[0][-1] <= MOST_MINUTES,
    }
    for kind, both, heard, seen in (("GMM", fused, gmm, dct), ("network", joint, network, pixels)):
        checks[f"{kind} fusion beats both in noise"] = both[0] > max(heard[0], seen[0])
        checks[f"{kind} fusion is as accurate as sound"] = both[-1] >= heard[-1] - TOLERANCE
    for name, holds in checks.items():
        print(name if holds else f"MISSED: {name}")
    return int(not all(checks.values()))


if __name__ == "__main__":
    if not kaldi.kaldi_installed():
        raise SystemExit("Kaldi is not installed. Run .ci/install-kaldi.")
    raise SystemExit(main())
