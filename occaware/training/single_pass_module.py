"""Training the single-pass network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from occaware.core.facs import POINTS, UNCOVERED_AT_LEAST, parts_needed
from occaware.core.landmarks import COUNT
from occaware.core.targets import mirrorings
from occaware.data.augmentation import (
    FaceImages,
    faces_of,
    mirror_half,
    occlude_rows,
    occlude_some_twice,
    reframe,
    relight,
)
from occaware.data.batches import Batch
from occaware.data.degradation import blur_and_darken, change_tone, mirrored_twins, turn_grey, turn_over
from occaware.data.occlusion.placement import Occluder
from occaware.data.sample_random import SampleRandom
from occaware.data.tensors import constant
from occaware.models.network import NetworkOutputs
from occaware.models.single_pass import SinglePassNetwork
from occaware.training.au_module import AUModule
from occaware.training.losses import intensity_loss, is_followable, landmark_loss, masked_bce, masked_huber

_LANDMARK_WEIGHT, _AU_WEIGHT, _INTENSITY_WEIGHT, _POSE_WEIGHT, _TWIN_WEIGHT = 2.0, 24.0, 4.0, 0.25, 48.0
_TWIN_LOGITS = 4.0  # beyond this, a difference changes no answer


class _Views(NamedTuple):
    faces: FaceImages
    followable: Tensor  # (n,) bool: upright, and enough of it in view
    clarity: Tensor  # (n,), 0 to 1
    twins: Tensor  # images, of the first faces
    covered_in_twins: Tensor  # (twins, 70): 1 where only the twin has an occluder


def _unknown_unless(known: Tensor, targets: Tensor) -> Tensor:
    return torch.where(known[:, None], targets, torch.nan)


def _filled(targets: Tensor, fallback: Tensor | None) -> Tensor:
    return targets if fallback is None else torch.where(targets.isnan(), fallback, targets)


def in_view(covered: Tensor, aus: Sequence[str]) -> Tensor:
    """(n, 70) to (n, AUs): whether all the parts that show an AU are uncovered."""
    points = [[point for part in parts_needed(au) for point in POINTS[part]] for au in aus]
    shares = constant([(i in own) / len(own) for own in points for i in range(COUNT)], covered)
    return (covered[:, None] * shares.view(len(aus), COUNT)).sum(-1) <= 1 - UNCOVERED_AT_LEAST


class SinglePassModule(AUModule[SinglePassNetwork]):
    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        batch, count = mirror_half(batch, self.data.faces.aus), len(batch.chips)
        with torch.autocast(self.device.type, enabled=False):
            views = self._augment(batch, occluder)
        both = self.network(torch.cat([views.faces.images, views.twins]))
        found, parent = both.of(slice(count)), self.parent_outputs(views.faces.images)
        assert both.logits is not None and found.clarity_logit is not None
        readable = views.followable & (views.clarity > 0.5)

        aus = _unknown_unless(readable, self.of_learnt_aus(batch.aus))
        loss = _LANDMARK_WEIGHT * self._landmark_loss(batch, views, found, parent)
        loss += _AU_WEIGHT * self.au_loss(found, aus, parent)
        unlike = self._twin_loss(both.logits[:count], both.logits[count:], views.covered_in_twins)
        loss += _TWIN_WEIGHT * self.recipe.twins * unlike
        loss += masked_bce(
            found.clarity_logit[:, None], _unknown_unless(views.followable, views.clarity[:, None])
        )
        if found.intensities is not None:
            intensities = _filled(
                self.of_learnt_aus(batch.intensities), self.inherited(parent and parent.intensities)
            )
            loss += _INTENSITY_WEIGHT * intensity_loss(
                found.intensities, _unknown_unless(readable, intensities), aus
            )
        if found.head_pose is not None:
            angles = _filled(views.faces.head_pose, parent and parent.head_pose)
            loss += _POSE_WEIGHT * masked_huber(found.head_pose, _unknown_unless(views.followable, angles))
        return loss

    def _augment(self, batch: Batch, occluder: Occluder) -> _Views:
        random, size = SampleRandom(batch.randoms), self.network.spec.chip.size
        faces = reframe(faces_of(batch), random, size, rough=0.17, cut=0.06)
        turn_grey(faces.images[2::7])  # before they are covered, since an occluder may have the only colour
        replaced = occlude_some_twice(faces, occluder, batch)
        images = relight(faces.images, random, (0.25,))
        change_tone(images, random)
        clarity, upright = blur_and_darken(images, random), turn_over(images, random)
        followable = upright & ~replaced & is_followable(faces.visible)
        faces = faces._replace(images=images, visible=_unknown_unless(upright, faces.visible))
        some = slice(max(1, int(len(images) * self.recipe.twins)))
        copies = FaceImages(*(field[some] for field in faces))
        copies = copies._replace(images=copies.images.clone(), visible=torch.ones_like(copies.visible))
        # An AU must not hinge on other parts of the face, so every third twin gets a neighbour's occluder.
        occlude_rows(copies, occluder, batch.kinds.roll(2)[some], batch.randoms.roll(2, 0)[some], 3)
        twins = mirrored_twins(copies.images, SampleRandom(batch.randoms[some].roll(24, 1)))
        return _Views(faces, followable, clarity, twins, 1 - copies.visible)

    def _landmark_loss(
        self, batch: Batch, views: _Views, found: NetworkOutputs, parent: NetworkOutputs | None
    ) -> Tensor:
        points, visible = views.faces.landmarks, views.faces.visible
        if parent is not None:  # few manifests give landmarks, or mark their real occluders
            points = torch.where(batch.labelled[..., None] > 0, points, parent.landmarks)
            visible = torch.where(visible == 0, 0, parent.visibility_logits.sigmoid())
        return landmark_loss(found, points, visible, torch.ones_like(visible), views.followable)

    def _twin_loss(self, logits: Tensor, twins: Tensor, covered: Tensor) -> Tensor:
        rule = mirrorings(self.network.spec.aus)["aus"]
        mirrored = logits[: len(twins), constant(rule.order, twins)]
        known = constant([float(factor == 1) for factor in rule.factors], twins)
        known = known * in_view(covered, self.network.spec.aus)
        first, second = (values.clamp(-_TWIN_LOGITS, _TWIN_LOGITS) * known for values in (mirrored, twins))
        return functional.smooth_l1_loss(first, second)
