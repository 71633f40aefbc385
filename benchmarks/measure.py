"""Timing, peak memory and the table that every benchmark prints.

Only PyTorch and Python 3.9, since the search benchmark runs in k2's environment.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch


def real_data() -> Path:
    """The folder of real recordings, which is not part of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LOMBARD_TEST_DATA", default))
    if not folder.is_dir():
        raise SystemExit(f"No real recordings at {folder}: set LOMBARD_TEST_DATA.")
    return folder


@dataclass(frozen=True)
class Measured:
    """The best wall time of some work, the process's peak resident bytes in it, and its result."""

    seconds: float
    peak_bytes: int
    result: Any = None


def measure(work: Callable[[], Any], repeats: int = 5, warm_up: bool = True) -> Measured:
    """Time `work`. Work on a GPU must wait for the device before it returns."""
    if warm_up:
        work()
    # Linux restarts its peak-memory counter on this write; where it may not, the peak only grows.
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    best, result = math.inf, None
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return Measured(best, int(kilobytes) * 1024, result)


def measure_on_gpu(work: Callable[[], Any]) -> Measured:
    """As `measure`, but waits for the device, and gives the most memory that PyTorch held on it."""

    def finished() -> Any:
        result = work()
        torch.cuda.synchronize()
        return result

    torch.cuda.reset_peak_memory_stats()
    measured = measure(finished, repeats=20)
    return Measured(measured.seconds, torch.cuda.max_memory_allocated(), measured.result)


@dataclass(frozen=True)
class Comparison:
    """One workload: ours, the peer's if there is one, and the ratio that we must reach."""

    work: str
    ours: Measured
    peer_name: str = ""
    peer: Measured | None = None
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds if self.peer else math.nan

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio < self.target


def print_comparisons(comparisons: Iterable[Comparison]) -> int:
    """Print a Markdown table, and return an exit status: 1 if a target was missed."""
    print("| Work | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|")
    status = 0
    for row in comparisons:
        peer = f"{row.peer_name}: {_cost(row.peer)}" if row.peer else "none"
        ratio = f"{row.ratio:.1f}×" if row.peer else ""
        target = f"{row.target:g}×" + " MISSED" * row.missed if row.target else ""
        print(f"| {row.work} | {_cost(row.ours)} | {peer} | {ratio} | {target} |", flush=True)
        status |= row.missed
    return status


def _cost(measured: Measured) -> str:
    seconds = measured.seconds
    duration = f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
    return f"{duration}, {measured.peak_bytes / 1e6:,.0f} MB"
