"""Work side by side in processes, for libraries that hold Python's lock."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import joblib
import torch
from rich.console import Console
from rich.progress import track

Result = TypeVar("Result")

_JOBS_FOR_A_PROCESS = 32  # Fewer would not pay for starting it.


def in_processes(
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], count: int, label: str
) -> Iterator[Result]:
    """`function(*job)` for each of `count` jobs, in order, with a progress bar."""
    processes = min(torch.get_num_threads(), count // _JOBS_FOR_A_PROCESS) or 1
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(processes, return_as="generator")
    results, console = pool(joblib.delayed(function)(*job) for job in jobs), Console(stderr=True)
    yield from track(
        results, label, count, console=console, transient=True, disable=not console.is_terminal
    )
