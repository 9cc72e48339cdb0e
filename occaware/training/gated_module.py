"""Training the gated AU network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from occaware.core.arrays import Array
from occaware.core.part_boxes import CROPS
from occaware.data.augmentation import faces_of, mirror_half, occlude, relight
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import Occluder
from occaware.data.sample_random import SampleRandom
from occaware.models.au_network import AUNetwork
from occaware.models.gated_parts import GatedPartsNetwork
from occaware.training.au_module import AUModule
from occaware.training.data_module import FaceDataModule
from occaware.training.observations import Observations, observe_condition
from occaware.training.recipe import Recipe

_RADII = (0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12, 0.16, 0.24)
_FACES_FOR_RADIUS = 500


@dataclass(frozen=True, eq=False)
class _RadiusErrors(Observations):
    errors: Array  # (n, radii) of the part scores, squared


class GatedModule(AUModule[GatedPartsNetwork]):
    def __init__(
        self,
        network: GatedPartsNetwork,
        data: FaceDataModule,
        recipe: Recipe,
        job: dict[str, Any],
        parent: AUNetwork | None = None,
        sigma_radius: float | None = None,
    ) -> None:
        super().__init__(network, data, recipe, job, parent)
        self._sigma_radius = sigma_radius

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.network.architecture.gate == "sigma":
            self.network.sigma_radius.fill_(self._sigma_radius or self._best_radius())

    def _best_radius(self) -> float:
        """The radius whose part scores are closest to how much of each part is truly visible."""
        data, rows = self.data, self.data.validation_rows[:_FACES_FOR_RADIUS]
        errors = [
            observe_condition(
                self._radius_errors, data.faces, rows, data.occlusion, kind, self.device, data.loading
            ).errors
            for kind in data.occlusion.validation
        ]
        return _RADII[np.concatenate(errors).mean(0).argmin()]

    def _radius_errors(self, batch: Batch, occluder: Occluder) -> _RadiusErrors:
        faces, _ = occlude(faces_of(batch), occluder, batch.kinds, SampleRandom(batch.randoms))
        parts, found, truth = (
            self.network.parts,
            self.network.source(faces.images),
            faces.visible.nan_to_num(1),
        )
        errors = [parts.part_scores(parts.sigma_scores(found, r) - truth).square().mean(1) for r in _RADII]
        return _RadiusErrors(
            *(t.numpy(force=True) for t in (batch.rows, batch.kinds, torch.stack(errors, 1)))
        )

    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        batch, random = mirror_half(batch, self.data.faces.aus), SampleRandom(batch.randoms)
        with torch.autocast(self.device.type, enabled=False):
            faces, _ = occlude(faces_of(batch), occluder, batch.kinds, random)
            images = relight(faces.images, random, (0.45,))
        jitter = torch.stack([random.around(0.05, 4) for _ in CROPS], 1)
        return self.au_loss(
            self.network(images, jitter), self.of_learnt_aus(batch.aus), self.parent_outputs(images)
        )
