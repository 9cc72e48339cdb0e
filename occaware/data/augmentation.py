"""Changes of view and light for a whole batch, on its device."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from occaware.data.batches import Batch
from occaware.faces.landmarks import MIRROR
from occaware.occlusion.dice import Dice
from occaware.occlusion.placement import Occluder
from occaware.tensors import constant


class Faces(NamedTuple):
    images: Tensor  # (n, 3, size, size), 0 to 1
    landmarks: Tensor  # (n, 70, 2), -1 to 1
    visible: Tensor  # (n, 70): 1, 0, or NaN for unknown


def to_images(chips: Tensor) -> Tensor:
    return chips.permute(0, 3, 1, 2).contiguous() / 255


def faces_of(batch: Batch) -> Faces:
    return Faces(to_images(batch.chips), batch.landmarks, batch.visible)


def mirror_half(batch: Batch) -> Batch:
    """Mirrors the first half of a shuffled batch, which swaps left and right landmarks."""
    half, order = len(batch.chips) // 2, constant(MIRROR, batch.chips)

    def with_half(values: Tensor, changed: Tensor) -> Tensor:
        return torch.cat([changed, values[half:]])

    return batch._replace(
        chips=with_half(batch.chips, batch.chips[:half].flip(2)),
        landmarks=with_half(
            batch.landmarks, batch.landmarks[:half, order] * constant([-1.0, 1.0], batch.chips)
        ),
        visible=with_half(batch.visible, batch.visible[:half, order]),
    )


def occlude(faces: Faces, occluder: Occluder, kinds: Tensor, dice: Dice) -> tuple[Faces, Tensor]:
    """The covered faces, and each occluder's alpha."""
    covered = occluder(faces.images, faces.landmarks, kinds, dice)
    visible = torch.where(covered.visible > 0, faces.visible, 0)
    return Faces(covered.images, faces.landmarks, visible), covered.alpha


def reframe(faces: Faces, dice: Dice, size: int, rough: float, cut: float) -> Faces:
    """Moves the chip as tracking does or, for the share `rough`, as a detector's box does.

    The share `cut` also loses one side to an imagined edge of the frame.
    """
    reach = torch.where(dice.chance(rough), 3.5, 1.0)
    zoom, angle = torch.exp(reach * dice.uniform(-0.09, 0.11)), reach * dice.uniform(-0.13, 0.13)
    shift = dice.around(0.08 * reach, 2)
    cos, sin = zoom * torch.cos(angle), zoom * torch.sin(angle)
    linear = torch.stack([cos, sin, -sin, cos], 1).view(-1, 2, 2)
    steps = (torch.arange(size, device=zoom.device) * 2 + 1) / size - 1
    grid = steps[:, None] * linear[:, None, None, 0] + (
        steps[:, None, None] * linear[:, None, None, 1] + shift[:, None, None]
    )

    side = functional.one_hot(dice.below(4), 4) * dice.chance(cut)[:, None]
    limits = torch.where(side > 0, dice.uniform(-0.15, 0.7)[:, None], 9.0)
    low, high = -limits[:, None, :2], limits[:, None, 2:]
    grid = grid.clamp_(low[:, None], high[:, None])
    in_frame = ((faces.landmarks > low) & (faces.landmarks < high)).all(-1)

    images = functional.grid_sample(faces.images, grid, padding_mode="border", align_corners=False)
    landmarks = (faces.landmarks - shift[:, None]) @ linear.mT / zoom[:, None, None] ** 2
    return Faces(images, landmarks, torch.where(in_frame, faces.visible, 0))


def relight(images: Tensor, dice: Dice, resolutions: tuple[float, ...]) -> Tensor:
    """Exposure, white balance, contrast and saturation, then blur and sensor noise for some.

    An eighth of the (shuffled) batch is seen at each of the `resolutions`, as distant faces are.
    """
    saturation = torch.where(dice.chance(0.08), 0, dice.uniform(0.6, 1.3))[:, None, None]
    gain = (dice.uniform(0.65, 1.25)[:, None] * (1 + dice.around(0.07, 3)))[:, :, None]
    mixing = gain * (saturation * torch.eye(3, device=images.device) + (1 - saturation) / 3)
    lift = dice.uniform(-0.08, 0.12)[:, None, None]
    images = torch.baddbmm(lift, mixing, images.flatten(2)).view_as(images)
    for start, scale in enumerate(resolutions):
        if len(some := images[start::8]):
            small = functional.interpolate(some, scale_factor=scale, mode="bilinear", antialias=True)
            some.copy_(functional.interpolate(small, images.shape[-2:], mode="bilinear"))
    images[2::5] += 0.025 * torch.randn_like(images[2::5, :1])
    return images.clamp_(0, 1)
