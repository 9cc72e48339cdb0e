"""Training the AU model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from occaware.action_units import metrics
from occaware.action_units.calibration import Calibration
from occaware.action_units.loss import BalancedBCE, default_beta
from occaware.action_units.network import AUArchitecture, AUNetwork
from occaware.action_units.reliability import evidence
from occaware.data.augmentation import faces_of, mirror_half, occlude, relight
from occaware.data.batches import Batch
from occaware.face_parts.boxes import CROPS
from occaware.faces.chips import CHIP_FACE
from occaware.facs import Array
from occaware.occlusion.dice import Dice
from occaware.occlusion.placement import Occluder
from occaware.tensors import constant
from occaware.training.module import Course, FaceModule, observe_condition

_RADII = (0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12, 0.16, 0.24)
_FACES_FOR_RADIUS = 500


@dataclass
class AUModel(AUArchitecture):
    """The architecture, and what matters only while it trains."""

    pretrained: bool
    face_parts: str | None
    sigma_radius: float | None


def observe_aus(network: AUNetwork, batch: Batch, occluder: Occluder) -> dict[str, Tensor]:
    faces, alpha = occlude(faces_of(batch), occluder, batch.kinds, Dice(batch.dice))
    logits, found = network(faces.images)
    side = alpha.shape[-1]
    (left, top), (right, bottom) = ((np.array([CHIP_FACE.min(0), CHIP_FACE.max(0)]) + 1) * side / 2).astype(
        int
    )
    return {
        "logits": logits,
        "visibility": found.visibility_logits.sigmoid(),
        "visible": faces.visible,
        "covered": alpha[:, 0, top:bottom, left:right].mean((1, 2)),
    }


class AUModule(FaceModule[AUNetwork]):
    def __init__(self, network: AUNetwork, course: Course, model: AUModel) -> None:
        super().__init__(network, course)
        self._model = model
        self._columns = [course.faces.aus.index(au) for au in network.aus]
        beta = course.recipe.beta if course.recipe.beta is not None else default_beta(len(self.training_rows))
        self.criterion = BalancedBCE(course.faces.targets[self.training_rows][:, self._columns], beta)
        self.calibration = Calibration.unfitted(network.architecture.gate != "none", len(network.aus))
        network.freeze_stages(course.recipe.frozen_stages)

    def describe(self) -> dict[str, Any]:
        return {**self.network.describe(), "calibration": self.calibration.to_header()}

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.network.architecture.gate == "sigma":
            self.network.sigma_radius.fill_(self._model.sigma_radius or self._best_radius())

    def _best_radius(self) -> float:
        """The radius whose part scores are closest to how much of each part is truly visible."""
        parts, course = self.network.parts, self.course

        def squared_errors(batch: Batch, occluder: Occluder) -> dict[str, Tensor]:
            faces, _ = occlude(faces_of(batch), occluder, batch.kinds, Dice(batch.dice))
            found, truth = self.network.source(faces.images), faces.visible.nan_to_num(1)
            errors = [
                parts.part_scores(parts.sigma_scores(found, r) - truth).square().mean(1) for r in _RADII
            ]
            return {"errors": torch.stack(errors, 1)}

        rows = self.validation_rows[:_FACES_FOR_RADIUS]
        errors = [
            observe_condition(squared_errors, course.faces, rows, course.occlusion, kind, self.device)[
                "errors"
            ]
            for kind in course.occlusion.validation
        ]
        return _RADII[np.concatenate(errors).mean(0).argmin()]

    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        batch, dice = mirror_half(batch), Dice(batch.dice)
        with torch.autocast(self.device.type, enabled=False):
            faces, _ = occlude(faces_of(batch), occluder, batch.kinds, dice)
            images = relight(faces.images, dice, (0.45,))
        logits, _ = self.network(images, torch.stack([dice.around(0.05, 4) for _ in CROPS], 1))
        loss: Tensor = self.criterion(logits, batch.targets[:, constant(self._columns, logits)])
        return loss

    def observe(self, batch: Batch, occluder: Occluder) -> dict[str, Tensor]:
        return observe_aus(self.network, batch, occluder)

    def judge(self, outputs: dict[str, Array]) -> dict[str, float]:
        labels = self.course.faces.labels(outputs["rows"], self.network.aus)
        seen = evidence(outputs["visibility"], self.network.describe())
        self.calibration = Calibration.fit(self.calibration.aware, outputs["logits"], seen, labels)
        probabilities, decisions = self.calibration.apply(outputs["logits"], seen)
        by_kind = [outputs["kinds"] == kind for kind in np.unique(outputs["kinds"])]
        f1 = np.mean([metrics.defined_mean(metrics.f1(decisions[k], labels[k])) for k in by_kind])
        area = np.mean([metrics.defined_mean(metrics.pr_auc(probabilities[k], labels[k])) for k in by_kind])
        return {"f1": float(f1), "score": float(area)}
