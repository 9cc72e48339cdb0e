"""Heads to paste into the detector's collages: covered faces, and decoys that are like them but no face."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from occaware.core.alignment import CHIP_SIZE
from occaware.core.arrays import Array
from occaware.data.augmentation import to_images
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import KIND_NAMES, Occluder, sample_at
from occaware.data.sample_random import SampleRandom
from occaware.data.tensors import cell_centres
from occaware.media.images import shrunk

_LEAST_PRINT = 64  # pixels; a smaller print cannot be told from a face in hard light
REACH = 4 / 3  # chips that a head spans, so that a hand or a scarf can stick out
_TWICE_OCCLUDED = 7
_HOLLOWS = [68, 69, 36, 45, 30]  # the eyes and the nose
_LONE_HANDS, _CAPS, _PRINTS = 0.3, 0.25, 0.14  # shares of the hands, the heads, and the large heads
_BACKDROP, _HAND = KIND_NAMES.index("backdrop"), KIND_NAMES.index("hand")


@dataclass(frozen=True)
class Head:
    pixels: Array  # (side, side, 4) RGBA from 0 to 1, premultiplied, over `REACH` chips
    unmasked: Array  # (side, side, 3): the same with all that was round the face
    landmarks: Array  # (70, 2) in chip units
    source: int
    is_decoy: bool
    seen: float  # the share of its landmarks in view


def make_heads(batch: Batch, rows: Tensor, occluder: Occluder, size: int) -> list[Head]:
    """From these rows of a batch, with chips of `size` pixels."""
    if not len(rows):
        return []
    resized = [shrunk(chip, size / CHIP_SIZE) for chip in batch.chips[rows].numpy(force=True)]
    chips = to_images(torch.from_numpy(np.stack(resized)).to(rows.device))
    landmarks, kinds, random = batch.landmarks[rows], batch.kinds[rows], SampleRandom(batch.randoms[rows])
    cover = occluder.layer(chips, landmarks, kinds, random, REACH)
    is_decoy = kinds == _BACKDROP
    outline = _outlines(cover.shape[-1], random)
    images = functional.pad(chips, [(cover.shape[-1] - size) // 2] * 4, mode="replicate")
    images[is_decoy], cover[is_decoy] = cover[is_decoy, :3], 0
    images = torch.lerp(images, *_caps(cover.shape[-1], random))
    edge = cell_centres(cover.shape[-1], cover.device).abs().amax(1).view(cover.shape[-2:])
    fade = ((1 - edge) * 8).clamp(0, 1)
    if size >= _LEAST_PRINT:
        printed = random.chance(_PRINTS)
        images[printed], outline[printed] = _stencils(images, landmarks, random)[printed], fade
        cover[printed & (kinds != _HAND)] = 0  # behind a mask, it would look like a face in sunglasses
        is_decoy |= printed
    # Or a hand by itself would pass for a face behind one.
    lone_hand = (kinds == _HAND) & random.chance(_LONE_HANDS)
    outline[lone_hand], images[lone_hand] = 0, 0.2
    is_decoy |= lone_hand
    some = slice(None, None, _TWICE_OCCLUDED)
    again = kinds.roll(1)[some]
    second = occluder.layer(
        chips[some], landmarks[some], again, SampleRandom(batch.randoms[rows][some].flip(1)), REACH
    )
    second[(again == _BACKDROP) | is_decoy[some]] = 0
    cover[some] = second + cover[some] * (1 - second[:, 3:])
    seen = (sample_at(cover[:, 3:], landmarks / REACH)[:, 0] < 0.5).float().mean(1)
    cover *= fade  # or an arm would end at a straight edge
    pixels = cover + torch.cat([images * outline, outline], 1) * (1 - cover[:, 3:])
    unmasked = cover[:, :3] + images * (1 - cover[:, 3:])
    fields = [image.permute(0, 2, 3, 1).contiguous().numpy(force=True) for image in (pixels, unmasked)]
    flags = [values.tolist() for values in (rows, is_decoy, seen)]
    return [Head(*values) for values in zip(*fields, landmarks.numpy(force=True), *flags, strict=True)]


def _outlines(size: int, random: SampleRandom) -> Tensor:
    """(n, 1, size, size) alpha: from a soft oval to nearly the whole chip."""
    draws = [
        random.uniform(0.78, 1.02),
        random.uniform(0.95, 1.12),
        random.uniform(2, 4),
        random.uniform(2, 8),
    ]
    width, height, power, sharpness = (draw[:, None] for draw in draws)
    x, y = REACH * cell_centres(size, width.device).abs().T
    inside: Tensor = 1 - (x / width) ** power - (y / height) ** power
    return (inside * sharpness + 0.3).clamp(0, 1).view(-1, 1, size, size)


def _caps(size: int, random: SampleRandom) -> tuple[Tensor, Tensor]:
    """The (n, 3, 1, 1) colour and (n, 1, size, size) alpha of a cap, a fringe or its shadow."""
    colour = random.uniform()[:, None] ** 3 * (1 + random.around(0.3, 3))
    draws = [
        random.uniform(-0.85, -0.42),
        random.uniform(-0.1, 0.3),
        random.uniform(3, 15),
        random.chance(_CAPS),
    ]
    brim, bend, sharpness, worn = (draw[:, None] for draw in draws)
    x, y = REACH * cell_centres(size, brim.device).T
    alpha = ((brim + bend * x**2 - y) * sharpness + 0.5).clamp(0, 0.95) * worn
    return colour[..., None, None], alpha.view(-1, 1, size, size)


def _stencils(images: Tensor, landmarks: Tensor, random: SampleRandom) -> Tensor:
    """Each face as a print in two inks, as on a shirt or a poster. Its eyes and nose may be hollows."""
    size = images.shape[-1]
    cells = REACH * cell_centres(size, images.device)
    grey = images.mean(1).flatten(1)
    middle = grey[:, cells.abs().amax(1) < 0.6]
    light = (grey - middle.mean(1, keepdim=True)) / (middle.std(1, keepdim=True) + 0.01)
    to_features = torch.cdist(cells[None], landmarks[:, _HOLLOWS]).amin(2)
    hollows = (to_features < random.uniform(0.02, 0.27)[:, None]).float()
    on_face = (cells[:, 0] / random.uniform(0.65, 0.95)[:, None]) ** 2 + cells[:, 1] ** 2 < 1.15
    ink = (4 * (light + random.uniform(0.1, 1.3)[:, None])).clamp(0, 1) * (1 - 0.9 * hollows) * on_face
    dark = random.uniform(0, 0.3)[:, None] * (1 + random.around(0.3, 3))
    pale = random.uniform(0.45, 0.95)[:, None] * (1 + random.around(0.15, 3))
    return torch.lerp(dark[..., None], pale[..., None], ink[:, None]).view_as(images)
