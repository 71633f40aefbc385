"""Run pipelines of Kaldi's programs, several at once, and measure what they cost."""

import contextlib
import os
import re
import resource
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Jobs are the parallelism, as in Kaldi's scripts. BLAS threads on top of them only contend.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_MEMORY_SAMPLING_SECONDS = 0.1


def kaldi_programs() -> Path:
    default = Path(__file__).parents[2] / ".kaldi"
    return Path(os.environ.get("LOMBARD_KALDI", default)).resolve() / "bin"


def kaldi_installed() -> bool:
    return (kaldi_programs() / "gmm-est").is_file()


@dataclass
class Cost:
    """Wall time, and the CPU time and sampled peak memory of Kaldi's processes together.

    The memory leaves out this Python process and the page cache that holds the archives.
    """

    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0


class Workshop:
    """A folder to run Kaldi in. Commands name its files by relative paths without spaces."""

    def __init__(self, folder: Path, jobs: int = 1) -> None:
        if not kaldi_installed():
            raise SystemExit(
                f"No Kaldi at {kaldi_programs()}: run .ci/install-kaldi, or set LOMBARD_KALDI."
            )
        self.folder, self.jobs = folder, jobs
        self._programs = kaldi_programs()
        self._running: list[subprocess.Popen[bytes]] = []
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, lines: list[str]) -> None:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def each(self, name: str) -> str:
        """Every job's file, as arguments: ``acc.JOB`` gives ``acc.0 acc.1``."""
        return " ".join(name.replace("JOB", str(job)) for job in range(self.jobs))

    def run(self, pipeline: str) -> str:
        """Run ``program argument ... | program ...``, and return all that it printed."""
        return self._run_together([pipeline])

    def run_jobs(self, pipeline: str) -> str:
        """Run one copy of the pipeline for each job at once, with its number in place of JOB."""
        return self._run_together([pipeline.replace("JOB", str(job)) for job in range(self.jobs)])

    @contextlib.contextmanager
    def measuring(self) -> Iterator[Cost]:
        """Yield a cost that is complete once the block ends."""
        cost, finished = Cost(), threading.Event()

        # A child's ru_maxrss starts from its parent's, so here it would measure Python.
        def sample_memory() -> None:
            while not finished.wait(_MEMORY_SAMPLING_SECONDS):
                together = sum(_peak_bytes(process.pid) for process in self._running)
                cost.peak_bytes = max(cost.peak_bytes, together)

        sampler = threading.Thread(target=sample_memory)
        sampler.start()
        wall, cpu = time.perf_counter(), _children_cpu_seconds()
        try:
            yield cost
        finally:
            cost.wall_seconds = time.perf_counter() - wall
            cost.cpu_seconds = _children_cpu_seconds() - cpu
            finished.set()
            sampler.join()

    def _run_together(self, pipelines: list[str]) -> str:
        log = self.folder / "kaldi.log"
        self._running = []
        with log.open("ab") as output:
            start = output.tell()
            try:
                for pipeline in pipelines:
                    self._start(pipeline, output.fileno())
                failed = [process.args for process in self._running if process.wait()]
            finally:
                for process in self._running:
                    process.kill()
                    process.wait()
        with log.open("rb") as written:
            written.seek(start)
            printed = written.read().decode(errors="replace")
        if failed:
            raise RuntimeError(f"Kaldi failed in {failed}; see {log}.\n{printed[-2000:]}")
        return printed

    def _start(self, pipeline: str, log: int) -> None:
        commands = [command.split() for command in pipeline.split("|")]
        previous = None
        for position, (program, *arguments) in enumerate(commands, start=1):
            process = subprocess.Popen(
                [self._programs / program, *arguments],
                cwd=self.folder,
                env=os.environ | _ONE_THREAD,
                stdin=previous or subprocess.DEVNULL,
                stdout=log if position == len(commands) else subprocess.PIPE,
                stderr=log,
            )
            self._running.append(process)
            if previous:
                previous.close()
            previous = process.stdout


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _peak_bytes(pid: int) -> int:
    """A process's highest resident size so far, or 0 once it has ended."""
    try:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return int(found[1]) * 1024 if found else 0
