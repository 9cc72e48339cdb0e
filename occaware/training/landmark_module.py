"""Training the face part model."""

import torch
from torch import Tensor

from occaware.data.augmentation import FaceImages, faces_of, mirror_half, occlude_some_twice, reframe, relight
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import Occluder
from occaware.data.sample_random import SampleRandom
from occaware.models.landmarks import FacePartNetwork
from occaware.training.losses import is_followable, landmark_loss
from occaware.training.module import FaceModule
from occaware.training.observations import LandmarkObservations, observe_landmarks


class FacePartModule(FaceModule[FacePartNetwork, LandmarkObservations]):
    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            faces = self._augment(batch, occluder)
        found = self.network(faces.images)
        return landmark_loss(
            found, faces.landmarks, faces.visible, batch.labelled, is_followable(faces.visible)
        )

    def _augment(self, batch: Batch, occluder: Occluder) -> FaceImages:
        random = SampleRandom(batch.randoms)
        faces = reframe(
            faces_of(mirror_half(batch, self.data.faces.aus)),
            random,
            self.network.architecture.size,
            rough=0.25,
            cut=0.1,
        )
        replaced = occlude_some_twice(faces, occluder, batch)
        faces.visible.masked_fill_(replaced[:, None], 0)  # which is what makes them not followable
        return faces._replace(images=relight(faces.images, random, (0.3, 0.45, 0.65)))

    def observe(self, batch: Batch, occluder: Occluder) -> LandmarkObservations:
        return observe_landmarks(self.network, batch, occluder)

    def compute_metrics(self, observed: LandmarkObservations) -> dict[str, float]:
        figures = {name: value for name, value in observed.figures().items() if value is not None}
        mistakes = 1 - figures.get("covered_flagged", 1) + figures.get("uncovered_flagged", 0)
        return {**figures, "score": -figures["landmark_error"] - 0.05 * mistakes}
