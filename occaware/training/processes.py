"""Lightning's processes: that they run one job, and that they stop when told to."""

import signal
from typing import Any

import pytorch_lightning as pl

from occaware.core.errors import OccawareError


class ProcessCallback(pl.Callback):
    def __init__(self, job: str = "") -> None:
        """`job` is a digest of the settings, in which all processes must agree."""
        self._job, self._on_sigterm = job, signal.getsignal(signal.SIGTERM)

    def setup(self, trainer: pl.Trainer, pl_module: pl.LightningModule, stage: str) -> None:
        same = trainer.strategy.broadcast(self._job) == self._job
        if not trainer.strategy.reduce_boolean_decision(same):
            raise OccawareError(
                "the tasks of one job train one model, but these were given different settings; "
                "start each with an srun -n 1 of its own"
            )

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # Lightning's handler ends the process with code 0, and under submitit before it can requeue.
        signal.signal(signal.SIGTERM, self._on_sigterm)

    on_sanity_check_start = on_train_start

    def on_exception(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, exception: BaseException
    ) -> None:
        started: list[Any] = getattr(trainer.strategy.launcher, "procs", [])
        while started:
            # Off the list first: Lightning answers the death of a listed process by killing this one.
            process = started.pop()
            process.kill()
            process.wait()
