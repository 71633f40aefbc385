"""`python train.py` in real processes: killed, in parallel, under DDP and through a launcher."""

import time

import psutil
import pytest

from lombard.cli.main import main
from lombard.report.results import read_results
from lombard.training.saving import load_system

pytestmark = pytest.mark.slow


def same_results(first, second):
    return (first / "results.csv").read_bytes() == (second / "results.csv").read_bytes()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


@pytest.mark.parametrize("devices", [1, 2])
def test_a_killed_study_resumes_and_ends_as_an_unbroken_one(finished, bench, devices):
    process = bench.start(f"trainer.devices={devices}")
    wait_until(lambda: len(bench.trained()) >= 2, process)
    workers = workers_of(process)
    process.kill()
    process.communicate()
    assert all(not worker.is_running() or worker.status() == "zombie" for worker in workers)
    kept = bench.trained()
    assert len(kept) < 6
    bench.finish(f"trainer.devices={devices}")
    assert kept.items() <= bench.trained().items()
    assert same_results(bench.out, finished.out)


def test_a_dead_workers_system_is_trained_by_another(finished, bench):
    process = bench.start("trainer.devices=2")
    wait_until(lambda: len(list(bench.cache.glob("systems/*.scratch"))) == 2, process)
    workers_of(process)[0].kill()
    printed = process.communicate()[0]
    assert process.returncode == 0, printed
    assert same_results(bench.out, finished.out)


def test_a_dead_rank_ends_ddp_with_a_message(bench):
    process = bench.start("trainer.devices=2", "parallel=ddp")
    wait_until(bench.trained, process)
    workers_of(process)[1].kill()
    assert "Error: " in process.communicate(timeout=120)[0]
    assert process.returncode == 1


def test_two_jobs_under_ddp_give_the_results_of_one_process(finished, bench):
    bench.finish("trainer.devices=2", "parallel=ddp", "seed=1,0", flags=["-m"])
    runs = list(bench.out.iterdir())
    assert sorted(same_results(run, finished.out) for run in runs) == [False, True]
    for name in finished.trained():
        one, two = (load_system(each.cache / "systems" / name) for each in (finished, bench))
        assert (one.hmm.mixtures.means - two.hmm.mixtures.means).abs().max() < 1e-3


def test_shards_run_through_submitit_and_merge(finished, bench):
    bench.finish("hydra/launcher=submitit_local", "shards=2", "shard=0,1", flags=["-m"])
    shards = sorted(bench.out.iterdir())
    assert [len(read_results(shard)) for shard in shards] == [54, 54]
    main(["report", *map(str, shards), "--out", str(bench.folder / "merged")])
    merged = (bench.folder / "merged" / "summary.csv").read_bytes()
    assert merged == (finished.out / "summary.csv").read_bytes()
