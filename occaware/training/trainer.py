"""Hardware settings, and the Lightning trainer made from them."""

import ctypes
import math
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.slurm import SLURMEnvironment
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.loggers import Logger

from occaware.core.errors import OccawareError, require_choice, require_positive
from occaware.training.checkpointing import CheckpointCallback, SafeCheckpointIO
from occaware.training.module import FaceModule

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass
class TrainerSettings:
    accelerator: str
    devices: int
    num_nodes: int
    precision: str
    compile: bool
    export: bool = True

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "cuda"))
        require_choice("trainer.precision", self.precision, ("auto", "32-true", "bf16-mixed", "16-mixed"))
        require_positive(**{"trainer.num_nodes": self.num_nodes, "trainer.devices": abs(self.devices)})

    @property
    def device(self) -> torch.device:
        if self.accelerator == "cuda" and not torch.cuda.is_available():
            raise OccawareError("trainer.accelerator is cuda, but PyTorch sees no GPU")
        return torch.device("cuda" if self.accelerator != "cpu" and torch.cuda.is_available() else "cpu")


def tune_cpu() -> None:
    torch.set_flush_denormal(True)  # dying channels produce them, and they are slow
    # glibc returns each large tensor to the system, and faulting it in again slows every step.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _precision(settings: TrainerSettings) -> Any:
    if settings.precision != "auto":
        return settings.precision
    if settings.device.type == "cpu":
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"


def create_trainer(
    settings: TrainerSettings,
    folder: Path,
    logger: Logger | None,
    validate_first: bool = False,
    **options: Any,
) -> pl.Trainer:
    devices = settings.devices
    if devices < 0:
        devices = torch.cuda.device_count() if settings.device.type == "cuda" else 2
    parallel = devices * settings.num_nodes > 1
    plugins: list[Any] = [SafeCheckpointIO()]
    if SLURMEnvironment.detect():
        # A requeued job resumes from last.ckpt, not from a checkpoint of Lightning's own.
        plugins.append(SLURMEnvironment(auto_requeue=False) if parallel else LightningEnvironment())
    return pl.Trainer(
        accelerator=settings.device.type,
        devices=devices,
        num_nodes=settings.num_nodes,
        strategy="ddp" if parallel else "auto",
        precision=_precision(settings),
        default_root_dir=folder,
        logger=logger or False,
        plugins=plugins,
        use_distributed_sampler=False,
        enable_model_summary=False,
        log_every_n_steps=1,
        num_sanity_val_steps=-1 if validate_first else 0,
        **options,
    )


def fit(
    module: FaceModule[Any, Any], settings: TrainerSettings, folder: Path, logger: Logger | None
) -> list[dict[str, float]]:
    """Trains, from `last.ckpt` if the folder has one, and returns the figures of each epoch."""
    recipe = module.recipe
    callback, last = CheckpointCallback(folder, recipe.patience), folder / "last.ckpt"
    trainer = create_trainer(
        settings,
        folder,
        logger,
        callbacks=[callback, TQDMProgressBar(refresh_rate=10)],
        max_epochs=module.epochs,
        check_val_every_n_epoch=math.gcd(module.epochs, recipe.validate_every),  # the last one too
        validate_first=module.validates_first,
        reload_dataloaders_every_n_epochs=1,
        benchmark=settings.device.type == "cuda",
    )
    module.network.to(memory_format=torch.channels_last)
    if settings.compile:
        module.network.compile()
    trainer.fit(module, datamodule=module.data, ckpt_path=last if last.exists() else None)
    return callback.history
