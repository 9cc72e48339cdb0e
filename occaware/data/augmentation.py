"""Changes of view and light for a whole batch, on its device."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from occaware.core.alignment import STANDARD_CHIP, ChipGeometry
from occaware.core.targets import HEAD_POSE_PER_DEGREE, mirrorings
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import KIND_NAMES, Occluder
from occaware.data.sample_random import DRAWS_PER_SAMPLE, SampleRandom
from occaware.data.tensors import cell_centres, constant


class FaceImages(NamedTuple):
    """Pixels, and the targets that follow them."""

    images: Tensor  # (n, 3, size, size) RGB, 0 to 1
    landmarks: Tensor  # (n, 70, 2), -1 to 1
    visible: Tensor  # (n, 70): 1, 0, or NaN for unknown
    head_pose: Tensor  # (n, 3) degrees; roll is relative to these images
    rotation: Tensor  # (n,) degrees that reframing has turned each face, clockwise


def to_images(chips: Tensor) -> Tensor:
    return chips.permute(0, 3, 1, 2).contiguous() / 255


def faces_of(batch: Batch) -> FaceImages:
    unturned = torch.zeros_like(batch.head_pose[:, 0])
    return FaceImages(to_images(batch.chips), batch.landmarks, batch.visible, batch.head_pose, unturned)


def mirror_half(batch: Batch, aus: Sequence[str]) -> Batch:
    """Mirrors the first half of a shuffled batch, each target by its own rule. `aus` are the data set's."""
    half = len(batch.chips) // 2
    mirrored = {"chips": batch.chips[:half].flip(2)}
    for name, rule in mirrorings(aus).items():
        if (values := getattr(batch, name)).numel():  # a set of landmarks has no AUs
            mirrored[name] = values[:half, constant(rule.order, values)] * constant(rule.factors, values)
    return batch._replace(
        **{name: torch.cat([new, getattr(batch, name)[half:]]) for name, new in mirrored.items()}
    )


def occlude(
    faces: FaceImages, occluder: Occluder, kinds: Tensor, random: SampleRandom
) -> tuple[FaceImages, Tensor]:
    """The covered faces, and each occluder's alpha."""
    covered = occluder(faces.images, faces.landmarks, kinds, random)
    visible = torch.where(covered.visible > 0, faces.visible, 0)
    return faces._replace(images=covered.images, visible=visible), covered.alpha


def occlude_some_twice(faces: FaceImages, occluder: Occluder, batch: Batch) -> Tensor:
    """In place. Every sixth face also gets its neighbour's kind, so that a mask can meet a hand.

    Returns which of the (n,) a backdrop replaced. That may be a profile, so it hides no part.
    """
    replaced = torch.zeros_like(batch.kinds, dtype=torch.bool)
    for kinds, randoms, step in (
        (batch.kinds, batch.randoms.roll(DRAWS_PER_SAMPLE // 2, 1), 1),
        (batch.kinds.roll(1), batch.randoms.flip(1), 6),
    ):
        occlude_rows(faces, occluder, kinds, randoms, step)
        is_backdrop = kinds[::step] == KIND_NAMES.index("backdrop")
        faces.visible[::step].masked_fill_(is_backdrop[:, None], 1)
        replaced[::step] |= is_backdrop
    return replaced


def occlude_rows(faces: FaceImages, occluder: Occluder, kinds: Tensor, randoms: Tensor, step: int) -> None:
    """In place, for every `step`th face."""
    rows = torch.arange(0, len(kinds), step, device=kinds.device)
    if kinds.is_cpu:  # a GPU would have to wait for the count
        rows = rows[kinds[rows] != KIND_NAMES.index("none")]
    if len(rows):
        some = FaceImages(*(field[rows] for field in faces))
        covered, _ = occlude(some, occluder, kinds[rows], SampleRandom(randoms[rows]))
        faces.images[rows], faces.visible[rows] = covered.images, covered.visible


def recut(faces: FaceImages, geometry: ChipGeometry) -> FaceImages:
    """From standard chips to those that a model reads."""
    if geometry == STANDARD_CHIP:
        return faces
    offset = constant(geometry.offset.tolist(), faces.images)
    cells = cell_centres(geometry.size, offset.device).view(geometry.size, geometry.size, 2)
    grid = (offset + geometry.zoom * cells).expand(len(faces.images), -1, -1, -1)
    images = functional.grid_sample(faces.images, grid, padding_mode="border", align_corners=False)
    return faces._replace(images=images, landmarks=(faces.landmarks - offset) / geometry.zoom)


def reframe(faces: FaceImages, random: SampleRandom, size: int, rough: float, cut: float) -> FaceImages:
    """Moves the chip as tracking does or, for the share `rough`, as a detector's box does.

    The share `cut` also loses one side to an imagined edge of the frame.
    """
    reach = torch.where(random.chance(rough), 3.5, 1.0)
    zoom, angle = torch.exp(reach * random.uniform(-0.09, 0.11)), reach * random.uniform(-0.13, 0.13)
    shift = random.around(0.08 * reach, 2)
    cos, sin = zoom * torch.cos(angle), zoom * torch.sin(angle)
    linear = torch.stack([cos, sin, -sin, cos], 1).view(-1, 2, 2)
    steps = (torch.arange(size, device=zoom.device) * 2 + 1) / size - 1
    grid = steps[:, None] * linear[:, None, None, 0] + (
        steps[:, None, None] * linear[:, None, None, 1] + shift[:, None, None]
    )

    side = functional.one_hot(random.below(4), 4) * random.chance(cut)[:, None]
    limits = torch.where(side > 0, random.uniform(-0.15, 0.7)[:, None], 9.0)
    low, high = -limits[:, None, :2], limits[:, None, 2:]
    grid = grid.clamp_(low[:, None], high[:, None])
    in_frame = ((faces.landmarks > low) & (faces.landmarks < high)).all(-1)

    images = functional.grid_sample(faces.images, grid, padding_mode="border", align_corners=False)
    landmarks = (faces.landmarks - shift[:, None]) @ linear.mT / zoom[:, None, None] ** 2
    rotation = -torch.rad2deg(angle)  # the face turns against its chip
    head_pose = faces.head_pose + rotation[:, None] * constant(HEAD_POSE_PER_DEGREE, rotation)
    visible = torch.where(in_frame, faces.visible, 0)
    return FaceImages(images, landmarks, visible, head_pose, faces.rotation + rotation)


def relight(images: Tensor, random: SampleRandom, resolutions: tuple[float, ...]) -> Tensor:
    """Exposure, white balance, contrast and saturation, then blur and sensor noise for some.

    An eighth of the (shuffled) batch is seen at each of the `resolutions`, as distant faces are.
    """
    saturation = torch.where(random.chance(0.08), 0, random.uniform(0.6, 1.3))[:, None, None]
    gain = (random.uniform(0.65, 1.25)[:, None] * (1 + random.around(0.07, 3)))[:, :, None]
    mixing = gain * (saturation * torch.eye(3, device=images.device) + (1 - saturation) / 3)
    lift = random.uniform(-0.08, 0.12)[:, None, None]
    images = torch.baddbmm(lift, mixing, images.flatten(2)).view_as(images)
    for start, scale in enumerate(resolutions):
        if len(some := images[start::8]):
            small = functional.interpolate(some, scale_factor=scale, mode="bilinear", antialias=True)
            some.copy_(functional.interpolate(small, images.shape[-2:], mode="bilinear"))
    images[2::5] += 0.025 * torch.randn_like(images[2::5, :1])
    return images.clamp_(0, 1)
