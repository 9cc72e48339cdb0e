"""Training the face part model."""

import torch
from torch import Tensor

from occaware.data.augmentation import FaceImages, faces_of, mirror_half, occlude, reframe, relight
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import Occluder
from occaware.data.sample_random import SampleRandom
from occaware.models.landmarks import FacePartNetwork
from occaware.training.losses import gaussian_nll, masked_bce, mean_distance
from occaware.training.module import FaceModule
from occaware.training.observations import LandmarkObservations, observe_landmarks

_DISTANCE_WEIGHT = 20.0  # the NLL alone lets the network give up on hard points
_VISIBILITY_WEIGHT = 4.0
_TWICE_OCCLUDED = 6  # every sixth face, so that a mask can meet sunglasses or a hand
_FOLLOWABLE = 0.15  # of the inner landmarks in view


class FacePartModule(FaceModule[FacePartNetwork, LandmarkObservations]):
    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            faces = self._augment(batch, occluder)
        found = self.network(faces.images)
        followable = (faces.visible[:, 17:].nan_to_num(1).mean(1) > _FOLLOWABLE).float()
        known = batch.labelled * followable[:, None]
        return (
            gaussian_nll(found.landmarks, found.sigma, faces.landmarks, known)
            + _DISTANCE_WEIGHT * mean_distance(found.landmarks, faces.landmarks, known)
            + _VISIBILITY_WEIGHT * masked_bce(found.visibility_logits, faces.visible)
            + masked_bce(found.confidence_logit, followable)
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
        faces, _ = occlude(faces, occluder, batch.kinds, random)
        some = slice(None, None, _TWICE_OCCLUDED)
        again, _ = occlude(
            FaceImages(*(field[some] for field in faces)),
            occluder,
            batch.kinds.roll(1)[some],
            SampleRandom(batch.randoms[some].flip(1)),
        )
        faces.images[some], faces.visible[some] = again.images, again.visible
        return faces._replace(images=relight(faces.images, random, (0.3, 0.45, 0.65)))

    def observe(self, batch: Batch, occluder: Occluder) -> LandmarkObservations:
        return observe_landmarks(self.network, batch, occluder)

    def compute_metrics(self, observed: LandmarkObservations) -> dict[str, float]:
        figures = {name: value for name, value in observed.figures().items() if value is not None}
        mistakes = 1 - figures.get("covered_flagged", 1) + figures.get("uncovered_flagged", 0)
        return {**figures, "score": -figures["landmark_error"] - 0.05 * mistakes}
