"""Spreading a study's work over processes and devices."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable
from datetime import timedelta
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import psutil
import torch
from joblib.externals.loky.backend import get_context
from torch import distributed

from lombard.errors import InputError, WorkerError
from lombard.study.settings import Parallel
from lombard.study.study import Study
from lombard.study.worker import Work, Worker

# One system keeps a GPU waiting for Python most of the time.
_SYSTEMS_ON_A_GPU = 4
_SYSTEMS_FOR_A_PROCESS = 4  # On a CPU, fewer would not pay for starting it.
# The other ranks wait while the first extracts or tests. A rank that dies ends them all at once.
_PATIENCE = timedelta(days=7)


class _Post(NamedTuple):
    rank: int
    ranks: int
    device: torch.device
    threads: int
    meeting_place: Path | None  # Under DDP, a file through which the ranks find one another.


def count_processes(study: Study) -> int:
    hardware = study.settings.trainer
    if study.settings.parallel is Parallel.ddp:
        return hardware.devices
    pending = sum(not system.is_done() for system in study.systems)
    if hardware.systems_per_device:
        count = hardware.devices * hardware.systems_per_device
    elif study.device_type == "cuda":
        count = hardware.devices * _SYSTEMS_ON_A_GPU
    elif hardware.devices > 1:
        count = hardware.devices
    elif multiprocessing.current_process().daemon:  # In a pool, it may have no children.
        count = 1
    else:
        fitting = int(psutil.virtual_memory().available / 1e9 / study.settings.memory_gb)
        cores = min(torch.get_num_threads(), joblib.cpu_count())
        count = min(cores, fitting, pending // _SYSTEMS_FOR_A_PROCESS)
    return max(min(count, pending), 1)


def complete(study: Study, report: Callable[[Work, float], None]) -> None:
    """Return once every system of the shard is trained and tested."""
    if all(system.is_done() for system in study.systems):
        return
    count = count_processes(study)
    if count == 1:
        Worker(study, _device(study, 0), report).work_alone()
        return
    together = study.settings.parallel is Parallel.ddp
    threads = max(torch.get_num_threads() // count, 1)
    context = get_context("loky")  # Unlike `spawn`, it does not run the caller's script again.
    processes = {}
    with tempfile.TemporaryDirectory(prefix="lombard-") as folder:
        meeting_place = Path(folder, "ranks") if together else None
        try:
            for rank in range(count):
                ours, theirs = context.Pipe()
                post = _Post(rank, count, _device(study, rank), threads, meeting_place)
                process = context.Process(target=_serve, args=(post, theirs), daemon=True)
                process.start()
                theirs.close()
                processes[ours] = process
            # Sent only now, so that the processes import their libraries side by side.
            # Multiprocessing's own pickler would pass each tensor as shared memory.
            pickled = pickle.dumps(study)
            for connection in processes:
                with contextlib.suppress(ConnectionError):
                    connection.send_bytes(pickled)
            deaths = _supervise(processes, report, together)
        finally:
            for process in processes.values():
                process.terminate()
                process.join()
    if not all(system.is_done() for system in study.systems):
        raise WorkerError(
            f"Worker processes died (exit codes {deaths}); -9 usually means too little memory. "
            "Finished systems are kept: run again with `trainer.systems_per_device=1`; and if "
            "that is not enough, with fewer `trainer.devices` or a smaller `memory_gb` too."
        )


def _supervise(
    processes: dict[Any, Any], report: Callable[[Work, float], None], together: bool
) -> list[int]:
    """Pass on the workers' reports until they end. Returns the exit codes of those that died."""
    listening: list[Any] = list(processes)
    deaths: list[int] = []
    while listening and not (together and deaths):
        ready: list[Any] = wait(listening)
        for connection in ready:
            try:
                message = connection.recv()
            except (EOFError, ConnectionError):
                listening.remove(connection)
                processes[connection].join()
                deaths += filter(None, [processes[connection].exitcode])
                continue
            if isinstance(message, Exception):
                raise message
            report(*message)
    return deaths


def _device(study: Study, rank: int) -> torch.device:
    if study.device_type == "cpu":
        return torch.device("cpu")
    return torch.device("cuda", rank % study.settings.trainer.devices)


def _serve(post: _Post, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for all.
    torch.set_num_threads(post.threads)
    try:
        if post.device.type == "cuda":
            torch.cuda.set_device(post.device)
        study = pickle.loads(parent.recv_bytes())
        threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
        worker = Worker(study, post.device, lambda *work: parent.send(work))
        if post.meeting_place is None:
            worker.work_alone()
            return
        distributed.init_process_group(
            distributed.get_default_backend_for_device(post.device),
            store=distributed.FileStore(str(post.meeting_place), post.ranks),
            rank=post.rank,
            world_size=post.ranks,
            timeout=_PATIENCE,
        )
        worker.work_together()
        distributed.barrier()
        distributed.destroy_process_group()
    except EOFError:
        return  # The parent has died.
    except (InputError, OSError) as error:
        parent.send(error)
    except Exception:
        parent.send(WorkerError(f"A worker process failed:\n{traceback.format_exc()}"))


def _die_with(parent: Connection) -> None:
    """The parent sends nothing more, so there is something to read only once it has gone."""
    parent.poll(None)
    os._exit(1)
