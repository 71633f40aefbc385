"""`lombard train`: Hydra reads the arguments, so that its sweeps and launchers work."""

import os
import shlex
import sys
from collections.abc import Sequence

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from lombard.study.configuration import CONFIG_MODULE, CONFIG_NAME, plain_errors, typed_settings
from lombard.study.running import run_study


def train(arguments: Sequence[str]) -> None:
    sys.argv = ["lombard train", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Otherwise Hydra prints errors itself, and exits.
    with plain_errors():
        hydra.main(f"pkg://{CONFIG_MODULE}", CONFIG_NAME, version_base="1.3")(_run)()


def _run(config: DictConfig) -> None:
    job = HydraConfig.get()
    command = shlex.join(["lombard", "train", *job.overrides.task])
    run_study(
        typed_settings(config, job.overrides.task),
        command,
        one_of_many=job.mode is RunMode.MULTIRUN,
    )
