import errno
import os
import random
import shutil
import signal
import time

import pytest

from lombard.errors import InputError
from tests.study.conftest import Bench

ONE = ["+experiment=baseline", "model.transforms=false"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("unbroken"))
    bench.run(*ONE)
    return bench


def outcome(bench):
    return [(bench.out / name).read_bytes() for name in ("results.csv", "glimpses.csv")]


@pytest.mark.parametrize(
    "patterns",
    [["tests/*.json", "features/*.frames"], ["systems/*.safetensors", "features/*.json"]],
)
def test_a_truncated_cache_is_made_again(unbroken, bench, patterns):
    shutil.copytree(unbroken.cache, bench.cache)
    for path in (path for pattern in patterns for path in bench.cache.glob(pattern)):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    bench.run(*ONE)
    assert outcome(bench) == outcome(unbroken)


@pytest.mark.parametrize("writes", [3, 11])
def test_a_full_disk_is_named_and_loses_nothing(unbroken, bench, monkeypatch, writes):
    shutil.copytree(unbroken.cache / "demo", bench.cache / "demo")
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        bench.run(*ONE)
    assert not list(bench.folder.rglob(".partial-*"))
    bench.run(*ONE)
    assert outcome(bench) == outcome(unbroken)


@pytest.mark.slow
def test_a_study_stopped_at_random_moments_ends_as_an_unbroken_one(unbroken, bench):
    chance = random.Random(0)
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        process = bench.start(*ONE)
        while "Reading" not in (line := process.stdout.readline()):
            assert line, "it ended before it began"
        time.sleep(chance.uniform(0, 3))
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=120)[0]
    bench.finish(*ONE)
    assert outcome(bench) == outcome(unbroken)
