"""The batches of a training run: fresh occluders in each epoch, and fixed ones for validation."""

import math

import pytorch_lightning as pl
from torch.utils.data import DataLoader

from occaware.data.batches import Batch, Batches, fixed_plans, training_plans
from occaware.data.occlusion.settings import OcclusionSettings
from occaware.data.store import FaceSet
from occaware.training.hardware import AUTOMATIC_LOADING, Loading


class FaceDataModule(pl.LightningDataModule):
    trainer: pl.Trainer

    def __init__(
        self,
        faces: FaceSet,
        occlusion: OcclusionSettings,
        batch_size: int,
        seed: int,
        loading: Loading = AUTOMATIC_LOADING,
    ) -> None:
        super().__init__()
        self.loading = loading
        self.faces, self.occlusion, self.batch_size, self.seed = faces, occlusion, batch_size, seed
        self.training_rows, self.validation_rows = faces.rows("train"), faces.rows("val")

    def train_dataloader(self) -> DataLoader[Batch]:
        trainer = self.trainer
        plans = training_plans(
            self.training_rows,
            self.occlusion.train,
            self.batch_size,
            self.seed,
            trainer.current_epoch,
            trainer.global_rank,
            trainer.world_size,
        )
        return Batches(self.faces, plans).loader(trainer.strategy.root_device, self.loading.workers)

    def val_dataloader(self) -> DataLoader[Batch]:
        occlusion, ranks, device = self.occlusion, self.trainer.world_size, self.trainer.strategy.root_device
        plans = fixed_plans(
            self.validation_rows, occlusion.validation, self.loading.evaluation_batch(device), occlusion.seed
        )
        padded = math.ceil(len(plans) / ranks) * ranks  # every rank must take as many steps
        share = [plans[i % len(plans)] for i in range(self.trainer.global_rank, padded, ranks)]
        return Batches(self.faces, share).loader(device, self.loading.workers)
