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

import pandas as pd
import torch

from benchmarks.measure import Measured
from lombard.corpora.demo.corpus import prepare_demo
from lombard.report.run import RunInfo

SPEAKERS, SENTENCES, FOLDS, SYSTEMS = 54, 50, 50, 750
MOST_GROWTH, BUDGET_GB, GPU_TARGET_MINUTES = 12, 2.5, 15


def timed_study(folder: Path, *overrides: str) -> Measured:
    """A study of the paper's model at -6 dB, from the start of Python to its report."""
    command = [
        *(sys.executable, Path(__file__).parents[1] / "train.py", "cache_dir=cache", "snrs=[-6]"),
        *("model.gaussians=15000", "model.mono_gaussians=1000", f"folds={FOLDS}", *overrides),
    ]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The study failed.")
    return Measured(time.perf_counter() - start, usage.ru_maxrss * 1024)


def growth(folder: Path, overrides: list[str]) -> bool:
    cuts, measured = prepare_demo(folder / "demo", SPEAKERS, SENTENCES // 2).cuts, []
    for scale in (1, 10):
        # Each copy of a recording starts a millisecond later, and gets noise of its own.
        rows = [
            (cut.recording.sources[0].source, said.text, said.speaker, copy / 1000, cut.end)
            for cut in cuts
            for said in cut.supervisions
            for copy in range(scale)
        ]
        table = pd.DataFrame(rows, columns=["file", "text", "speaker", "start", "end"])
        table.to_csv(folder / "table.csv", index=False)
        corpus = (
            "+experiment=baseline",
            "corpus=table",
            "corpus.root=table.csv",
            "corpus.synthetic=true",
        )
        one_system = (f"shards={FOLDS}", f"memory_gb={BUDGET_GB}")
        measured.append(timed_study(folder, *corpus, *one_system, *overrides))
    small, large = measured
    print("| Speech | Time | Peak memory |\n|---|---|---|")
    for name, each in (("The paper's", small), ("Ten times", large)):
        print(f"| {name} | {each.seconds:.0f} s | {each.peak_bytes / 1e9:.2f} GB |")
    ratio = large.seconds / small.seconds
    print(f"Time grew {ratio:.1f}-fold (at most {MOST_GROWTH}), in a budget of {BUDGET_GB} GB")
    return ratio <= MOST_GROWTH and max(small.peak_bytes, large.peak_bytes) <= BUDGET_GB * 1e9


def whole_table(folder: Path, overrides: list[str]) -> bool:
    prepare_demo(folder / "cache" / "demo", SPEAKERS, SENTENCES)
    size = (f"corpus.speakers={SPEAKERS}", f"corpus.sentences={SENTENCES}")
    plain = ("+experiment=lombard_matched", "shards=3")
    seconds = timed_study(folder, *plain, *size, *overrides).seconds
    (run,) = folder.glob("runs/*")
    timed = len(RunInfo.read(run).finished_systems)
    minutes, on_gpu = seconds * SYSTEMS / timed / 60, torch.cuda.is_available()
    machine = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} cores"
    print(f"{timed} systems took {seconds:.0f} s on {machine}: {minutes:.0f} minutes for {SYSTEMS}")
    return not on_gpu or minutes <= GPU_TARGET_MINUTES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["growth", "table"])
    parser.add_argument("overrides", nargs="*", help="more settings, as for train.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if not {"growth": growth, "table": whole_table}[arguments.what](
            Path(name), arguments.overrides
        ):
            raise SystemExit("MISSED")
