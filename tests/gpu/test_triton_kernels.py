"""The GPU's kernels with no GPU: Triton's interpreter runs them, and its compiler builds them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[2]
KERNELS = {
    *("envelope_kernel", "sweep", "count_posteriors"),
    *("score", "score_groups", "accumulate", "average", "scatter"),
}
SHARED_BYTES = 99 * 1024  # The least of any card from sm_80 on.


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=PROJECT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


@pytest.mark.parametrize(
    ("tests", "selection"),
    [
        ("tests/models/test_gmm_kernels.py", "cpu"),
        ("tests/models/test_graphs_and_alignment.py", "planted and cpu"),
        ("tests/features/test_ratemap.py", "briefly and cpu"),
        # The interpreter takes a millisecond for each operation, so the longest inputs stay out.
        ("tests/search/test_search_contract.py", "builtin and cpu and not (long_ or more_paths)"),
    ],
)
def test_the_cpus_own_tests_pass_in_the_interpreter(tests, selection):
    plugin = ("-p", "tests.gpu.triton_on_cpu", "-p", "no:cacheprovider")
    assert " passed" in python("pytest", *plugin, tests, "-k", selection, TRITON_INTERPRET="1")


@pytest.mark.parametrize("capability", [80, 90])
def test_every_kernel_compiles(capability, tmp_path):
    printed = python("tests.gpu.compile_kernels", str(capability), TRITON_CACHE_DIR=str(tmp_path))
    compiled = [line.split() for line in printed.splitlines()]
    assert {name for name, _ in compiled} == KERNELS
    assert max(int(shared) for _, shared in compiled) <= SHARED_BYTES
