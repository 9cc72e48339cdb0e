"""The motion baseline as a Lightning module. One step is one sweep; there is no gradient."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pytorch_lightning as pl
from torch.utils.data import DataLoader

from occaware.core.facs import EXPRESSIONS
from occaware.core.regions import REGION_COUNT
from occaware.motion.descriptors import Descriptors
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.protocol import Design
from occaware.motion.settings import MotionModel
from occaware.motion.stored import TrainedMotion
from occaware.motion.study import (
    best_method,
    cross_validate,
    fit_final_models,
    fit_plain_models,
    rank_regions,
)


class MotionModule(pl.LightningModule):
    trained: TrainedMotion
    answers: pd.DataFrame  # on held-out clips

    def __init__(
        self, descriptors: Descriptors, design: Design, model: MotionModel, max_set_size: int
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self._descriptors, self._design = descriptors, design
        self._model, self._max_set_size = model, max_set_size
        self._weights = np.zeros((len(design.rankings), len(OCCLUSIONS), len(EXPRESSIONS), REGION_COUNT))

    def train_dataloader(self) -> DataLoader[Any]:
        sweeps: Any = list(product(range(len(self._design.rankings)), range(len(EXPRESSIONS))))
        return DataLoader(sweeps, batch_size=None)

    def training_step(self, batch: tuple[int, int], index: int) -> None:
        ranking, expression = batch
        self._weights[ranking, :, expression] = rank_regions(
            self._descriptors, self._design, ranking, expression, self._max_set_size
        )

    def on_train_epoch_end(self) -> None:
        descriptors, design, model = self._descriptors, self._design, self._model
        self.answers = cross_validate(descriptors, design, self._weights, model.regions)
        self.trained = TrainedMotion(
            model.lmp,
            self._weights,
            fit_final_models(descriptors, design, self._weights, model.regions),
            fit_plain_models(descriptors, design, np.arange(len(design.labels))),
            best_method(self.answers, design.labels) if model.method == "best" else model.method,
        )

    def configure_optimizers(self) -> list[Any]:
        return []
