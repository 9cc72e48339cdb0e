"""Keeping a run's checkpoints and history, and stopping it early or on a NaN."""

import math
import sys
from pathlib import Path
from typing import Any, cast

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO
from tqdm import tqdm

from occaware.core.errors import OccawareError
from occaware.models.checkpoint import read_torch_file, save_checkpoint, write_torch_file
from occaware.training.module import FaceModule

_CHECK_EVERY_STEPS = 50  # reading the loss makes the host wait for the GPU


class SafeCheckpointIO(TorchCheckpointIO):
    """Atomic writes, and reads that run no code."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_torch_file(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return cast(dict[str, Any], read_torch_file(Path(path)))


class CheckpointCallback(pl.callbacks.Checkpoint):
    """Writes `best.ckpt` (the model alone), then `last.ckpt` (all that resuming needs).

    Lightning's own callbacks do not resume as an unbroken run would: ModelCheckpoint forgets its best
    score when the folder has moved, and EarlyStopping gives a run that had stopped one more epoch.
    """

    def __init__(self, folder: Path, patience: int | None) -> None:
        self._folder, self._patience = folder, patience
        self._losses: list[torch.Tensor] = []
        self.history: list[dict[str, float]] = []

    @property
    def state_key(self) -> str:
        return "Keeper"  # the name of this state in the last.ckpt of every release

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = state_dict["history"]

    def _validations_since_best(self) -> int:
        scores = [epoch["val/score"] for epoch in self.history if "val/score" in epoch]
        return len(scores) - 1 - scores.index(max(scores)) if scores else 0

    def _out_of_patience(self) -> bool:
        return self._patience is not None and self._validations_since_best() >= self._patience

    def _mean_loss(self, trainer: pl.Trainer, steps: int) -> float:
        loss = float(trainer.strategy.reduce(torch.stack(self._losses[-steps:]).mean()))
        if not math.isfinite(loss):
            raise OccawareError(
                f"the loss is {loss} at step {trainer.global_step}, so training stopped; "
                "lower recipe.learning_rate or set trainer.precision=32-true"
            )
        return loss

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        trainer.should_stop = self._out_of_patience()

    def on_train_batch_end(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._losses.append(outputs["loss"].detach())
        if len(self._losses) % _CHECK_EVERY_STEPS == 0:
            self._log(trainer, {"train/step_loss": self._mean_loss(trainer, _CHECK_EVERY_STEPS)})

    def on_validation_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not trainer.sanity_checking:
            self._mean_loss(trainer, len(self._losses))

    def on_sanity_check_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._record(trainer, pl_module, {"epoch": 0})

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        figures = {
            "epoch": trainer.current_epoch + 1,
            "train/loss": self._mean_loss(trainer, len(self._losses)),
        }
        self._losses.clear()
        self._record(trainer, pl_module, figures)
        trainer.save_checkpoint(self._folder / "last.ckpt")
        told = ", ".join(
            f"{name} {figures[name]:.3f}" for name in ("train/loss", "val/score") if name in figures
        )
        if trainer.is_global_zero:  # a line of its own, which a log file keeps
            tqdm.write(f"Finished epoch {figures['epoch']} of {trainer.max_epochs}: {told}")
            sys.stdout.flush()
        trainer.should_stop = self._out_of_patience()

    def _record(self, trainer: pl.Trainer, pl_module: pl.LightningModule, figures: dict[str, float]) -> None:
        module = cast(FaceModule[Any, Any], pl_module)
        figures |= {f"val/{name}": value for name, value in module.validation_metrics.items()}
        self.history.append(figures)
        self._log(trainer, figures)
        if module.validation_metrics and self._validations_since_best() == 0 and trainer.is_global_zero:
            save_checkpoint(self._folder / "best.ckpt", module.checkpoint())

    def _log(self, trainer: pl.Trainer, figures: dict[str, float]) -> None:
        trainer.progress_bar_metrics.update(
            {k: v for k, v in figures.items() if k.endswith(("loss", "score"))}
        )
        for logger in trainer.loggers:
            logger.log_metrics(figures, trainer.global_step)
