from collections import Counter

import numpy as np
import pytest

from benchmarks.workloads import grid_workload, paper_size_workload

pytestmark = pytest.mark.slow


def codes(part):
    return {name[-6:] for name in part.features}


@pytest.fixture
def test_codes(real_data):
    lines = (real_data / "grid/test.txt").read_text().split()
    return {line.partition(".")[0][-6:] for line in lines}


def test_the_development_split_leaves_the_test_sentences_alone(test_codes):
    workload = grid_workload(0, 0, trim=True, development=True)
    assert (len(codes(workload.train)), len(codes(workload.test))) == (450, 150)
    assert len(codes(workload.train) | codes(workload.test) | test_codes) == 800


def test_voices_differ_in_speed_and_keep_the_split(test_codes):
    workload = paper_size_workload(scale=4 / 49)
    assert list(Counter(workload.train.speakers.values()).values()) == [4] * 54
    assert codes(workload.test) <= test_codes
    assert not codes(workload.train) & test_codes
    frames = [len(features) for features in workload.train.features.values()]
    assert np.mean(frames[:40]) > 1.2 * np.mean(frames[-40:])
