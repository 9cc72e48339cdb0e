"""Training the face part model."""

from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from occaware.data.augmentation import Faces, faces_of, mirror_half, occlude, reframe, relight
from occaware.data.batches import Batch
from occaware.face_parts.loss import gaussian_nll, masked_bce, mean_distance
from occaware.face_parts.metrics import part_figures
from occaware.face_parts.network import FacePartNetwork
from occaware.facs import Array
from occaware.occlusion.dice import Dice
from occaware.occlusion.placement import Occluder
from occaware.training.module import FaceModule

_DISTANCE_WEIGHT = 20.0  # the NLL alone lets the network give up on hard points
_VISIBILITY_WEIGHT = 4.0
_TWICE_OCCLUDED = 6  # every sixth face, so that a mask can meet sunglasses or a hand
_FOLLOWABLE = 0.15  # of the inner landmarks in view


def observe_landmarks(network: FacePartNetwork, batch: Batch, occluder: Occluder) -> dict[str, Tensor]:
    """The chip is moved first: aligned by the true landmarks, it would give them away."""
    dice = Dice(batch.dice)
    faces, _ = occlude(
        reframe(faces_of(batch), dice, network.architecture.size, 0, 0), occluder, batch.kinds, dice
    )
    found = network(faces.images)
    distances = (found.points - faces.landmarks).norm(dim=-1) * batch.labelled
    eyes = (faces.landmarks[:, 45] - faces.landmarks[:, 36]).norm(dim=-1)
    return {
        "error": distances.sum(1) / batch.labelled.sum(1) / eyes,
        "visibility": found.visibility_logits.sigmoid(),
        "visible": faces.visible,
    }


class FacePartModule(FaceModule[FacePartNetwork]):
    def describe(self) -> dict[str, Any]:
        return {"task": "face_parts", "architecture": asdict(self.network.architecture)}

    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            faces = self._augment(batch, occluder)
        found = self.network(faces.images)
        followable = (faces.visible[:, 17:].nan_to_num(1).mean(1) > _FOLLOWABLE).float()
        known = batch.labelled * followable[:, None]
        return (
            gaussian_nll(found.points, found.sigma, faces.landmarks, known)
            + _DISTANCE_WEIGHT * mean_distance(found.points, faces.landmarks, known)
            + _VISIBILITY_WEIGHT * masked_bce(found.visibility_logits, faces.visible)
            + masked_bce(found.confidence_logit, followable)
        )

    def _augment(self, batch: Batch, occluder: Occluder) -> Faces:
        dice = Dice(batch.dice)
        faces = reframe(
            faces_of(mirror_half(batch)), dice, self.network.architecture.size, rough=0.25, cut=0.1
        )
        faces, _ = occlude(faces, occluder, batch.kinds, dice)
        some = slice(None, None, _TWICE_OCCLUDED)
        again, _ = occlude(
            Faces(*(field[some] for field in faces)),
            occluder,
            batch.kinds.roll(1)[some],
            Dice(batch.dice[some].flip(1)),
        )
        faces.images[some], faces.visible[some] = again.images, again.visible
        return faces._replace(images=relight(faces.images, dice, (0.3, 0.45, 0.65)))

    def observe(self, batch: Batch, occluder: Occluder) -> dict[str, Tensor]:
        return observe_landmarks(self.network, batch, occluder)

    def judge(self, outputs: dict[str, Array]) -> dict[str, float]:
        figures = {name: value for name, value in part_figures(outputs).items() if value is not None}
        mistakes = 1 - figures.get("covered_flagged", 1) + figures.get("uncovered_flagged", 0)
        return {**figures, "score": -figures["landmark_error"] - 0.05 * mistakes}
