import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from lombard.cli.main import main
from lombard.study.configuration import load_settings
from lombard.study.planning import plan_study
from lombard.study.running import run_study

PROJECT = Path(__file__).parents[2]
SMALL = ["corpus.speakers=3", "corpus.sentences=12", "folds=2", "snrs=[0]", "model.gaussians=200"]


def exit_status(*arguments):
    """Of the `lombard` command, run in this process."""
    try:
        main([str(each) for each in arguments])
    except SystemExit as ending:
        return ending.code
    return 0


class Bench:
    """A place for small studies of the demo corpus. Later overrides replace earlier ones."""

    def __init__(self, folder, defaults=SMALL):
        self.folder, self.defaults = folder, defaults
        self.cache, self.out = folder / "cache", folder / "out"

    def arguments(self, *overrides):
        places = [f"cache_dir='{self.cache}'", f"output_dir='{self.out}'"]
        given = ["+experiment=lombard_matched", *self.defaults, *places, *overrides]
        return list({each.partition("=")[0]: each for each in given}.values())

    def plan(self, *overrides):
        return plan_study(load_settings(self.arguments(*overrides)))

    def run(self, *overrides):
        self.printed = io.StringIO()
        console = Console(file=self.printed, width=200)
        return run_study(load_settings(self.arguments(*overrides)), console=console)

    def start(self, *overrides, flags=()):
        """`python train.py`, as a user runs it."""
        return subprocess.Popen(
            [sys.executable, PROJECT / "train.py", *flags, *self.arguments(*overrides)],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(PROJECT)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, *overrides, flags=()):
        process = self.start(*overrides, flags=flags)
        printed = process.communicate(timeout=900)[0]
        assert process.returncode == 0, printed
        return printed

    def trained(self):
        """When each cached system was written."""
        return {path.name: path.stat().st_mtime_ns for path in self.cache.glob("systems/[!.]*s")}


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One small matched study, run in this process. Tests must not change it."""
    bench = Bench(tmp_path_factory.mktemp("finished"))
    bench.run()
    return bench
