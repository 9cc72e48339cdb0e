"""Running a network on prepared faces under fixed occluders, for validation and evaluation alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from occaware.core.alignment import CHIP_FACE, Alignment
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.faces import Faces
from occaware.data.augmentation import faces_of, occlude, recut, reframe
from occaware.data.batches import Batch, Batches, fixed_plans
from occaware.data.occlusion.placement import Occluder
from occaware.data.occlusion.settings import OcclusionSettings, kind_of
from occaware.data.sample_random import SampleRandom
from occaware.data.store import FaceSet
from occaware.media.progress import track
from occaware.models.network import Network
from occaware.reports.results import condition_name
from occaware.training.hardware import AUTOMATIC_LOADING, Loading
from occaware.training.metrics import part_figures


@dataclass(frozen=True, eq=False)
class Observations(ArrayBatch):
    rows: Array  # of the `FaceSet`
    kinds: Array  # of occluder

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """In the order of kind and row, without the repeats that even out ranks."""
        every = cls.concatenate(pieces)
        _, first = np.unique(np.column_stack([every.kinds, every.rows]), axis=0, return_index=True)
        return every[first]


@dataclass(frozen=True, eq=False)
class AUObservations(Observations):
    faces: Faces
    visible: Array  # (n, 70): the truth
    covered: Array  # (n,) the share of the face that the occluder covers


@dataclass(frozen=True, eq=False)
class LandmarkObservations(Observations):
    error: Array  # (n,) as a share of the distance between the outer eye corners
    visibility: Array  # (n, 70)
    visible: Array  # (n, 70): the truth

    def figures(self) -> dict[str, float | None]:
        return part_figures(self.error, self.visibility, self.visible)


def observe_aus(network: Network, batch: Batch, occluder: Occluder) -> AUObservations:
    faces, alpha = occlude(faces_of(batch), occluder, batch.kinds, SampleRandom(batch.randoms))
    outputs = network(recut(faces, network.spec.chip).images).to_arrays()
    corners = (np.array([CHIP_FACE.min(0), CHIP_FACE.max(0)]) + 1) * alpha.shape[-1] / 2
    (left, top), (right, bottom) = corners.astype(int)
    return AUObservations(
        rows=batch.rows.numpy(force=True),
        kinds=batch.kinds.numpy(force=True),
        faces=Faces.from_chips(outputs, Alignment(batch.alignments.numpy(force=True)), network.spec.chip),
        visible=faces.visible.numpy(force=True),
        covered=alpha[:, 0, top:bottom, left:right].mean((1, 2)).numpy(force=True),
    )


def observe_landmarks(network: Network, batch: Batch, occluder: Occluder) -> LandmarkObservations:
    """The chip is moved first: aligned by the true landmarks, it would give them away."""
    random = SampleRandom(batch.randoms)
    faces = reframe(faces_of(batch), random, network.spec.architecture["size"], rough=0, cut=0)
    faces, _ = occlude(faces, occluder, batch.kinds, random)
    found = network(faces.images)
    distances = (found.landmarks - faces.landmarks).norm(dim=-1) * batch.labelled
    eyes = (faces.landmarks[:, 45] - faces.landmarks[:, 36]).norm(dim=-1)
    return LandmarkObservations(
        rows=batch.rows.numpy(force=True),
        kinds=batch.kinds.numpy(force=True),
        error=(distances.sum(1) / batch.labelled.sum(1) / eyes).numpy(force=True),
        visibility=found.visibility_logits.sigmoid().numpy(force=True),
        visible=faces.visible.numpy(force=True),
    )


@torch.no_grad()
def observe_condition[Observed: Observations](
    observe: Callable[[Batch, Occluder], Observed],
    faces: FaceSet,
    rows: Array,
    occlusion: OcclusionSettings,
    condition: str,
    device: torch.device,
    loading: Loading = AUTOMATIC_LOADING,
) -> Observed:
    """These rows, under one condition's fixed occluders."""
    occluder = occlusion.fixed_occluder([condition]).to(device)
    plans = fixed_plans(rows, [kind_of(condition)], loading.evaluation_batch(device), occlusion.seed)
    batches = track(
        Batches(faces, plans).loader(device, loading.workers), f"Evaluating {condition_name(condition)}"
    )
    pieces = [observe(batch.to(device), occluder) for batch in batches]
    return pieces[0].joined(pieces)
