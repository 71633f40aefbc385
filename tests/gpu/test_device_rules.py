"""The whole path from sound to words obeys a GPU's rules, on a pretend one."""

import importlib
import sys

import pytest
import torch

from lombard.report.results import read_results
from lombard.study.outcome import gather
from lombard.study.worker import Work, Worker
from lombard.training import recipe, trainer
from tests.gpu.pretend import GPU, PretendGpu
from tests.gpu.triton_on_cpu import TWINS
from tests.study.conftest import Bench


@pytest.fixture
def gpu(monkeypatch):
    mode = PretendGpu()
    for cpu, cuda in TWINS.items():
        monkeypatch.setitem(sys.modules, cuda, mode.kernels(importlib.import_module(cpu)))
    on_cpu = torch.device("cpu")
    monkeypatch.setattr(recipe, "fit", lambda module, data, _: trainer.fit(module, data, on_cpu))
    return mode


def test_the_pretence_catches_what_a_gpu_would(gpu):
    with gpu:
        there = torch.ones(3, device=GPU) * 2
        with pytest.raises(RuntimeError, match="two devices"):
            there + torch.ones(3)
        with pytest.raises(RuntimeError, match="two devices"):
            torch.ones(3)[there.long()]
        with pytest.raises(TypeError, match="NumPy"):
            there.numpy()
        assert there.cpu().numpy().tolist() == [2, 2, 2]
    assert gpu.waits.total() == 1


@pytest.mark.slow
def test_a_system_is_simulated_trained_and_tested_and_plain_updates_never_wait(gpu, tmp_path):
    options = ("+experiment=baseline", "corpus.sentences=16", "shards=2")
    study, waits = Bench(tmp_path / "gpu").plan(*options), []

    def report(work, _):
        if work is Work.UPDATES:
            waits.append(gpu.waits.total())

    with gpu:
        Worker(study, GPU, report).work_alone()
    # The last four triphone updates have neither an alignment nor a transform.
    assert waits[68] == waits[72] > waits[67] > 0
    on_gpu, on_cpu = (
        gather(study, study.systems, "")[1],
        read_results(Bench(tmp_path).run(*options)),
    )
    assert on_gpu["errors"].sum() == pytest.approx(on_cpu["errors"].sum(), abs=10)
