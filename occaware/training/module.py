"""What the Lightning modules of all networks share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from occaware.data.batches import Batch
from occaware.data.occlusion.placement import Occluder
from occaware.data.seen import Seen
from occaware.models.checkpoint import Checkpoint
from occaware.models.network import Network
from occaware.training.data_module import FaceDataModule
from occaware.training.observations import Observations
from occaware.training.recipe import Recipe


class FaceModule[Trained: Network, Observed: Observations](pl.LightningModule, ABC):
    def __init__(self, network: Trained, data: FaceDataModule, recipe: Recipe, job: dict[str, Any]) -> None:
        """`job` holds the settings, which go in the checkpoint so that it can be evaluated again."""
        super().__init__()
        self.network, self.data, self.recipe, self.job = network, data, recipe, job
        self.epochs = recipe.epochs_for(len(data.training_rows))
        self.validation_metrics: dict[str, float] = {}  # of this epoch; a higher `score` is better
        self.validates_first = False  # so that training has to beat the model that it starts from
        self.seen: Seen | None = None  # for the checkpoint
        self._observed: list[Observed] = []
        # In a dict, so that DDP does not send the template banks round in every step.
        self._occluders = {
            "train": data.occlusion.training_occluder(),
            "val": data.occlusion.fixed_occluder(data.occlusion.validation),
        }

    @abstractmethod
    def loss(self, batch: Batch, occluder: Occluder) -> Tensor: ...

    @abstractmethod
    def observe(self, batch: Batch, occluder: Occluder) -> Observed:
        """Per-face outputs on validation data."""

    @abstractmethod
    def compute_metrics(self, observed: Observed) -> dict[str, float]:
        """From the whole validation set, with `score` among them."""

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.network.spec, dict(self.network.state_dict()), self.job, seen=self.seen)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(self.checkpoint().contents())

    def on_fit_start(self) -> None:
        for occluder in self._occluders.values():
            occluder.to(self.device)

    def on_train_epoch_start(self) -> None:
        # Seeded by the epoch, so that a resumed run draws what an unbroken one does.
        keys = [self.data.seed, self.current_epoch, self.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
        self.validation_metrics = {}

    def training_step(self, batch: Batch, index: int) -> Tensor:
        return self.loss(batch, self._occluders["train"])

    def validation_step(self, batch: Batch, index: int) -> None:
        # Thresholds must hold in float32, and compiling again for validation costs more than it saves.
        with torch.autocast(self.device.type, enabled=False), torch.compiler.set_stance("force_eager"):
            self._observed.append(self.observe(batch, self._occluders["val"]))

    def on_validation_epoch_end(self) -> None:
        pieces, self._observed = self._observed, []
        if self.trainer.world_size > 1:
            gathered: list[Any] = [None] * self.trainer.world_size
            torch.distributed.all_gather_object(gathered, pieces)
            pieces = [piece for of_rank in gathered for piece in of_rank]
        self.validation_metrics = self.compute_metrics(pieces[0].joined(pieces))

    def configure_optimizers(self) -> Any:
        optimizer = self.recipe.create_optimizer(self.network.parameters())
        schedule = self.recipe.create_schedule(optimizer, self.epochs * len(self.data.train_dataloader()))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
