"""The Lightning trainer, and a network's training with it."""

import math
from pathlib import Path
from typing import Any, cast

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.loggers import Logger
from timm.layers.norm_act import convert_sync_batchnorm

from occaware.core.errors import OccawareError
from occaware.media.storage import digest
from occaware.training.checkpointing import CheckpointCallback, SafeCheckpointIO
from occaware.training.cluster import Layout, is_first_process
from occaware.training.hardware import TrainerSettings
from occaware.training.module import FaceModule
from occaware.training.processes import ProcessCallback

# Each augmentation changes fixed places of a process's batch, and the last of them starts at the eighth.
_LEAST_FACES_PER_PROCESS = 8


class _ProgressBar(TQDMProgressBar):
    def on_train_epoch_start(self, trainer: pl.Trainer, *_: Any) -> None:
        # In place of Lightning's, which counts from 0.
        self.train_progress_bar.reset(self.total_train_batches)
        self.train_progress_bar.set_description(f"Epoch {trainer.current_epoch + 1} of {trainer.max_epochs}")


def create_trainer(
    settings: TrainerSettings,
    layout: Layout,
    folder: Path,
    logger: Logger | None,
    validate_first: bool = False,
    **options: Any,
) -> pl.Trainer:
    gpus = list(range(layout.first_gpu, layout.first_gpu + layout.devices))
    return pl.Trainer(
        accelerator=settings.device.type,
        devices=gpus if settings.device.type == "cuda" else layout.devices,
        num_nodes=layout.nodes,
        strategy="ddp" if layout.processes > 1 else "auto",
        precision=cast(Any, settings.chosen_precision()),
        default_root_dir=folder,
        logger=logger or False,
        plugins=[SafeCheckpointIO(), layout.environment],
        use_distributed_sampler=False,
        enable_model_summary=False,
        log_every_n_steps=1,
        num_sanity_val_steps=-1 if validate_first else 0,
        **options,
    )


def run_trainer(trainer: pl.Trainer, module: pl.LightningModule, **options: Any) -> None:
    try:
        trainer.fit(module, **options)
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning turns Ctrl-C into exit code 1
            raise stop.__context__ from None
        raise
    if torch.distributed.is_initialized():  # now, or a sweep's next job would meet this one's group
        torch.distributed.destroy_process_group()


def synchronise_batch_norm(network: torch.nn.Module) -> None:
    """Only layers that train. Lightning's option would thaw frozen ones, and drop timm's activations."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, torch.nn.BatchNorm2d) and layer.training:
            network.set_submodule(name, convert_sync_batchnorm(layer))


def _describe(settings: TrainerSettings, layout: Layout) -> str:
    cuda = settings.device.type == "cuda"
    device = torch.cuda.get_device_name(layout.first_gpu) if cuda else "the CPU"
    processes = f", in {layout.processes} processes" if layout.processes > 1 else ""
    return f"Training on {device}{processes}, with precision {settings.chosen_precision()}."


def fit(
    module: FaceModule[Any, Any], settings: TrainerSettings, folder: Path, logger: Logger | None
) -> list[dict[str, float]]:
    """Trains, from `last.ckpt` if the folder has one, and returns the figures of each epoch."""
    recipe, layout, cuda = module.recipe, settings.layout(), settings.device.type == "cuda"
    if layout.processes > 1 and recipe.batch_size < (least := _LEAST_FACES_PER_PROCESS * layout.processes):
        raise OccawareError(
            f"recipe.batch_size is {recipe.batch_size}, too few faces for each of {layout.processes} "
            f"processes to augment as one would; use fewer devices, or recipe.batch_size={least}"
        )
    callback, last = CheckpointCallback(folder, recipe.patience), folder / "last.ckpt"
    trainer = create_trainer(
        settings,
        layout,
        folder,
        logger,
        callbacks=[callback, ProcessCallback(digest(module.job)), _ProgressBar(refresh_rate=10)],
        max_epochs=module.epochs,
        check_val_every_n_epoch=math.gcd(module.epochs, recipe.validate_every),  # the last one too
        validate_first=module.validates_first,
        reload_dataloaders_every_n_epochs=1,
        benchmark=cuda,
    )
    if cuda and layout.processes > 1:  # PyTorch has no such layer for a CPU
        synchronise_batch_norm(module.network)
    module.network.to(memory_format=torch.channels_last)
    if settings.compile:
        module.network.compile()
    if is_first_process():
        print(_describe(settings, layout), flush=True)
    run_trainer(trainer, module, datamodule=module.data, ckpt_path=last if last.exists() else None)
    return callback.history
