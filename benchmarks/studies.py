"""Whole studies of synthetic speech, through `train.py`: `python -m benchmarks.studies WHAT`.

`growth` trains one system on the paper's amount of speech and on ten times that, within a memory
budget. `table` times one condition and SNR of the paper's Table 3, and scales it to 750 systems.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.measure import Measured
from lombard.corpora.demo.corpus import prepare_demo

SPEAKERS, SENTENCES, FOLDS, SYSTEMS = 54, 50, 50, 750
MOST_GROWTH, BUDGET_GB, GPU_TARGET_MINUTES = 12, 2.5, 15


def timed_study(folder: Path, sentences: int, shards: int, *overrides: str) -> Measured:
    """The first of `shards` of a study at -6 dB, from the start of Python to its report."""
    prepare_demo(folder / "cache" / "demo", SPEAKERS, sentences)
    command = [
        *(sys.executable, Path(__file__).parents[1] / "train.py", "+experiment=lombard_matched"),
        *(f"corpus.speakers={SPEAKERS}", f"corpus.sentences={sentences}", f"folds={FOLDS}"),
        *("model.gaussians=15000", "model.mono_gaussians=1000", "snrs=[-6]", f"shards={shards}"),
        *("cache_dir=cache", *overrides),
    ]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The study failed.")
    return Measured(time.perf_counter() - start, usage.ru_maxrss * 1024)


def growth(folder: Path, overrides: list[str]) -> bool:
    small, large = (
        timed_study(folder, scale * SENTENCES, 3 * FOLDS, f"memory_gb={BUDGET_GB}", *overrides)
        for scale in (1, 10)
    )
    print("| Speech | Time | Peak memory |\n|---|---|---|")
    for name, each in (("The paper's", small), ("Ten times", large)):
        print(f"| {name} | {each.seconds:.0f} s | {each.peak_bytes / 1e9:.2f} GB |")
    ratio = large.seconds / small.seconds
    print(f"Time grew {ratio:.1f}-fold (at most {MOST_GROWTH}), in a budget of {BUDGET_GB} GB")
    return ratio <= MOST_GROWTH and max(small.peak_bytes, large.peak_bytes) <= BUDGET_GB * 1e9


def table(folder: Path, overrides: list[str]) -> bool:
    seconds = timed_study(folder, SENTENCES, 3, *overrides).seconds
    minutes, on_gpu = seconds * SYSTEMS / FOLDS / 60, torch.cuda.is_available()
    machine = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} cores"
    print(f"{FOLDS} systems took {seconds:.0f} s on {machine}: {minutes:.0f} minutes for {SYSTEMS}")
    return not on_gpu or minutes <= GPU_TARGET_MINUTES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["growth", "table"])
    parser.add_argument("overrides", nargs="*", help="more settings, as for train.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if not {"growth": growth, "table": table}[arguments.what](Path(name), arguments.overrides):
            raise SystemExit("MISSED")
