"""Lightning's trainer, quiet, in processes that already run."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy, Strategy


def rank_and_ranks() -> tuple[int, int]:
    """This process's place in `torch.distributed`'s group: (0, 1) without one."""
    if not torch.distributed.is_initialized():
        return 0, 1
    return torch.distributed.get_rank(), torch.distributed.get_world_size()


def fit(
    module: LightningModule,
    data: LightningDataModule,
    device: torch.device,
    resume: Path | None = None,
    max_epochs: int = -1,
    **options: Any,
) -> None:
    """Run epochs, by default until the module stops them: under DDP, if there is a process group.

    `options` are those of Lightning's `Trainer`.
    """
    rank, ranks = rank_and_ranks()
    strategy: Strategy = SingleDeviceStrategy(device)
    if ranks > 1:
        strategy = DDPStrategy() if module.automatic_optimization else _StatisticsDdp()
    with _quiet():
        Trainer(
            accelerator=device.type,
            devices=ranks,
            strategy=strategy,
            # Under a scheduler, Lightning would otherwise take its tasks for ranks.
            plugins=_StartedProcess(rank, ranks),
            max_epochs=max_epochs,
            use_distributed_sampler=False,
            barebones=True,
            **options,
        ).fit(module, datamodule=data, ckpt_path=resume, weights_only=True)


class _StatisticsDdp(DDPStrategy):
    def configure_ddp(self) -> None:
        """There are no gradients to average: a stage sums its own statistics."""


class _StartedProcess(LightningEnvironment):
    def __init__(self, rank: int, ranks: int) -> None:
        super().__init__()
        self._rank = rank
        self.set_global_rank(rank)
        self.set_world_size(ranks)

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return self._rank


@contextmanager
def _quiet() -> Iterator[None]:
    """A study makes thousands of trainers, and each would describe the machine."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
