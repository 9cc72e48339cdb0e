"""What the face part model's and the AU model's Lightning modules share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from occaware.checkpoint import Checkpoint
from occaware.data.batches import Batch, Batches, fixed_plans, training_plans
from occaware.data.store import FaceSet
from occaware.faces.chips import PREPROCESSING
from occaware.facs import Array
from occaware.occlusion.placement import Occluder
from occaware.occlusion.settings import OcclusionSettings, kind_of
from occaware.progress import track
from occaware.training.recipe import Recipe

Network = TypeVar("Network", bound=torch.nn.Module)
Outputs = dict[str, Array]


def evaluation_batch_size(device: torch.device) -> int:
    return 512 if device.type == "cuda" else 32


def _collect(batch: Batch, outputs: dict[str, Tensor]) -> Outputs:
    tagged = {**outputs, "rows": batch.rows, "kinds": batch.kinds}
    return {name: values.cpu().numpy() for name, values in tagged.items()}


def _joined(pieces: list[Outputs]) -> Outputs:
    """In the order of kind and row, without the repeats that even out ranks."""
    joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    _, first = np.unique(joined["kinds"] << 40 | joined["rows"], return_index=True)
    return {name: values[first] for name, values in joined.items()}


@torch.no_grad()
def observe_condition(
    observe: Callable[[Batch, Occluder], dict[str, Tensor]],
    faces: FaceSet,
    rows: Array,
    occlusion: OcclusionSettings,
    condition: str,
    device: torch.device,
) -> Outputs:
    """A trained model's outputs for these rows under one condition's fixed occluders."""
    occluder = occlusion.fixed_occluder([condition]).to(device)
    plans = fixed_plans(rows, [kind_of(condition)], evaluation_batch_size(device), occlusion.seed)
    batches = track(Batches(faces, plans).loader(device), f"Evaluating {condition}")
    return _joined([_collect(batch, observe(batch.to(device), occluder)) for batch in batches])


@dataclass(frozen=True)
class Course:
    """What a network is trained on, and how."""

    faces: FaceSet
    occlusion: OcclusionSettings
    recipe: Recipe
    seed: int
    job: dict[str, Any]  # the settings, kept in the checkpoint so that it can be evaluated again


class FaceModule(pl.LightningModule, ABC, Generic[Network]):
    def __init__(self, network: Network, course: Course) -> None:
        super().__init__()
        self.network, self.course = network, course
        self.training_rows = course.faces.rows("train")
        self.validation_rows = course.faces.rows("val")
        self.epochs = course.recipe.epochs_for(len(self.training_rows))
        self.verdict: dict[str, float] = {}  # of the last validation; a higher `score` is better
        self._pieces: list[Outputs] = []
        # In a dict, so that DDP does not send the template banks round in every step.
        self._occluders = {
            "train": course.occlusion.training_occluder(),
            "val": course.occlusion.fixed_occluder(course.occlusion.validation),
        }

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The checkpoint header's `task`, and what else is needed to rebuild the model."""

    @abstractmethod
    def loss(self, batch: Batch, occluder: Occluder) -> Tensor: ...

    @abstractmethod
    def observe(self, batch: Batch, occluder: Occluder) -> dict[str, Tensor]:
        """Per-face outputs on validation data."""

    @abstractmethod
    def judge(self, outputs: Outputs) -> dict[str, float]:
        """Figures from the outputs for the whole validation set, `score` among them."""

    def checkpoint(self) -> Checkpoint:
        header = {**self.describe(), "preprocessing": PREPROCESSING, "job": self.course.job}
        return Checkpoint(header, dict(self.network.state_dict()))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(self.checkpoint().contents())

    def on_fit_start(self) -> None:
        for occluder in self._occluders.values():
            occluder.to(self.device)

    def train_dataloader(self) -> DataLoader[Batch]:
        course, trainer = self.course, self.trainer
        plans = training_plans(
            self.training_rows,
            course.occlusion.train,
            course.recipe.batch_size,
            course.seed,
            trainer.current_epoch,
            trainer.global_rank,
            trainer.world_size,
        )
        return Batches(course.faces, plans).loader(self.device)

    def val_dataloader(self) -> DataLoader[Batch]:
        occlusion, ranks = self.course.occlusion, self.trainer.world_size
        size = evaluation_batch_size(self.device)
        plans = fixed_plans(self.validation_rows, occlusion.validation, size, occlusion.seed)
        share = [
            plans[i % len(plans)] for i in range(self.global_rank, len(plans) + -len(plans) % ranks, ranks)
        ]
        return Batches(self.course.faces, share).loader(self.device)

    def on_train_epoch_start(self) -> None:
        # Seeded by the epoch, so that a resumed run draws what an unbroken one does.
        keys = [self.course.seed, self.current_epoch, self.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
        self.verdict = {}

    def training_step(self, batch: Batch, index: int) -> Tensor:
        return self.loss(batch, self._occluders["train"])

    def validation_step(self, batch: Batch, index: int) -> None:
        # Thresholds must hold in float32, and compiling again for validation costs more than it saves.
        with torch.autocast(self.device.type, enabled=False), torch.compiler.set_stance("force_eager"):
            self._pieces.append(_collect(batch, self.observe(batch, self._occluders["val"])))

    def on_validation_epoch_end(self) -> None:
        pieces, self._pieces = self._pieces, []
        if self.trainer.world_size > 1:
            gathered: list[Any] = [None] * self.trainer.world_size
            torch.distributed.all_gather_object(gathered, pieces)
            pieces = [piece for of_rank in gathered for piece in of_rank]
        self.verdict = self.judge(_joined(pieces))

    def configure_optimizers(self) -> Any:
        recipe = self.course.recipe
        optimizer = recipe.create_optimizer(self.network.parameters())
        schedule = recipe.create_schedule(optimizer, self.epochs * len(self.train_dataloader()))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
