"""`lombard train`: Hydra reads the arguments, so that its sweeps and launchers work."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lombard.errors import InputError, WorkerError
from lombard.study.configuration import (
    CONFIG_MODULE,
    CONFIG_NAME,
    plain_errors,
    quoted,
    refuse_shadowed_files,
    typed_settings,
)
from lombard.study.running import run_study


def train(arguments: Sequence[str]) -> None:
    sys.argv = ["lombard train", *_for_hydra(arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Otherwise Hydra prints errors itself, and exits.
    own_files = [each for each in sys.argv if each.startswith("--config-dir=")]
    failures: list[Exception] = []

    def run(config: DictConfig) -> None:
        job = HydraConfig.get()
        command = shlex.join(["lombard", "train", *own_files, *job.overrides.task])
        sweeping = job.mode is RunMode.MULTIRUN
        try:
            run_study(typed_settings(config, job.overrides.task), command, one_of_many=sweeping)
        except (InputError, WorkerError) as error:
            if sweeping:  # Hydra then says which job it was.
                raise
            failures.append(error)

    with plain_errors():
        hydra.main(f"pkg://{CONFIG_MODULE}", CONFIG_NAME, version_base="1.3")(run)()
    if failures:
        raise failures[0]


def _for_hydra(arguments: Sequence[str]) -> list[str]:
    """Hydra takes no option between two settings."""
    parser = argparse.ArgumentParser("lombard train", add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", type=Path)
    parser.add_argument("--multirun", "-m", action="store_true")
    options, settings = parser.parse_known_args(arguments)
    first = ["--multirun"] * options.multirun
    if options.config_dir is not None:
        refuse_shadowed_files(options.config_dir)
        first.append(f"--config-dir={options.config_dir}")
    return [*first, *map(quoted, settings)]
