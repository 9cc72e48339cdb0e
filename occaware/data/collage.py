"""The detector's training pictures: covered faces of many sizes, pasted into scenes.

A seam must not give a face away. So some pasted heads are decoys, with a backdrop in place of the face,
and some faces have no seam: a close-up fills its picture, and a scene may keep its own people.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from occaware.analysis.yunet import FIVE_POINTS
from occaware.core.alignment import CHIP_FACE, Alignment
from occaware.core.arrays import Array
from occaware.data.batches import Batch
from occaware.data.heads import REACH, Head, make_heads
from occaware.data.occlusion.placement import Occluder
from occaware.data.occlusion.textures import any_colour
from occaware.data.scenes import Scene
from occaware.media.chips import cut_chip
from occaware.media.opencv import cv2

SIDE = 160  # of a collage, in pixels
HEADS = 4  # offered to each collage: the first is large, and the rest small
_MAX_FACES = 12
_LARGE, _SMALL = (54, 150), (14, 54)  # a chip's side in the collage; its face is three quarters as wide
_LARGE_PIXELS, _SMALL_PIXELS = 96, 48  # the chips that heads are made from
_LEAST_SEEN = 0.12  # of the landmarks
_LEAST_SEEN_PIXELS = 10  # a chip's side times that share: less is a blob, and teaches that blobs are faces
_FOREHEAD = (0.0, -1.05)  # the top of a face's box, in chip units


class Collages(NamedTuple):
    images: Tensor  # (n, 3, SIDE, SIDE) RGB, 0 to 1
    boxes: Tensor  # (n, faces, 4) left, top, right and bottom in pixels; all 0 in an unused slot
    points: Tensor  # (n, faces, 5, 2) pixels; NaN for a scene's own face
    counted: Tensor  # (n, faces): False where it is neither right nor wrong to find the face
    sources: Tensor  # (n, faces): the face's place in its batch, or -1


def make_collages(batch: Batch, occluder: Occluder, scenes: Sequence[Scene]) -> Collages:
    """Two for each `HEADS` faces: one with them, then a scene by itself, since real ones are mostly empty.

    All that is random comes from the batch's own numbers.
    """
    rows = torch.arange(len(batch.chips), device=batch.chips.device)
    heads = make_heads(batch, rows[rows % HEADS == 0], occluder, _LARGE_PIXELS)
    heads += make_heads(batch, rows[rows % HEADS > 0], occluder, _SMALL_PIXELS)
    heads.sort(key=lambda head: head.source)
    seeds = (batch.randoms[:, -4:] * 2**24).long().tolist()
    made = []
    for first in range(0, len(heads), HEADS):
        rng = np.random.default_rng(seeds[first])
        made += [_Collage(rng).compose(some, scenes) for some in (heads[first : first + HEADS], [])]
    images, *labels = (torch.from_numpy(np.stack(field)).to(rows.device) for field in zip(*made, strict=True))
    return Collages(images.permute(0, 3, 1, 2) / 255, *labels)


class _Collage:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._image: Array = np.zeros((SIDE, SIDE, 3), np.float32)
        self._taken: list[Alignment] = []
        self._labels: list[tuple[Array, Array, bool, int]] = []

    def compose(self, heads: list[Head], scenes: Sequence[Scene]) -> tuple[Array, ...]:
        """The fields of `Collages` for one picture, which is (SIDE, SIDE, 3) uint8."""
        rng = self._rng
        if heads and rng.random() < 0.2:
            self._close_up(heads[0])
        else:
            spare = self._set_scene(scenes[int(rng.integers(len(scenes)))], heads)
            self._scatter([head for head in spare if head.source % HEADS or rng.random() < 0.6])
        boxes, points = np.zeros((_MAX_FACES, 4), np.float32), np.zeros((_MAX_FACES, 5, 2), np.float32)
        counted, sources = np.zeros(_MAX_FACES, bool), np.full(_MAX_FACES, -1)
        for slot, label in enumerate(self._labels[:_MAX_FACES]):
            boxes[slot], points[slot], counted[slot], sources[slot] = label
        return _photographed(self._image, rng), boxes, points, counted, sources

    def _close_up(self, head: Head) -> None:
        """A picture cut tightly round one face, with the black that fills it up for the network."""
        rng = self._rng
        width = int(rng.integers(SIDE // 3, SIDE + 1)) if rng.random() < 0.7 else SIDE
        height = min(SIDE, round(width * rng.uniform(0.9, 1.25)))
        scale = width / 2 / rng.uniform(0.72, 1.2)
        centre = np.array([width, height]) / 2 + scale * rng.uniform(-0.15, 0.15, 2)
        place = Alignment.at(centre, scale, rng.normal(0, 0.15))
        self._image[:height, :width] = _warped(head.unmasked, place, cv2.BORDER_REPLICATE)[:height, :width]
        self._label(head, place)

    def _set_scene(self, scene: Scene, heads: list[Head]) -> list[Head]:
        """Most of the scene's own people get one of the heads. Returns the others."""
        view, spare = self._view(scene), list(heads)
        self._image = cut_chip(scene.image, view, SIDE).astype(np.float32) / 255
        if not (len(scene.faces) or len(scene.doubts)) and self._rng.random() < 0.4:  # more scenes from few
            turned = np.rot90(self._image, int(self._rng.integers(4)))[:, ::-1]
            self._image = np.ascontiguousarray(
                turned[..., self._rng.permutation(3)] if self._rng.random() < 0.4 else turned
            )
        for places, sure in ((scene.faces, True), (scene.doubts, False)):
            for row in range(len(places)):
                centre = (view.to_chip(places[row].centre[None])[0] + 1) * SIDE / 2 - 0.5
                scale = float(places[row].scale / view.scale) * SIDE / 2
                if (np.abs(centre - SIDE / 2) > SIDE / 2 + scale).any():
                    continue
                place = Alignment.at(centre, scale, -float(view.angle))
                self._taken.append(place)
                fitting = [head for head in spare if (head.source % HEADS == 0) == (2 * scale > _LARGE[0])]
                if sure and fitting and not fitting[0].is_decoy and self._rng.random() < 0.7:
                    spare = [head for head in spare if head is not fitting[0]]
                    self._paste(fitting[0], place)
                else:
                    self._labels.append(
                        (_box(place, CHIP_FACE), np.full((5, 2), np.nan), sure and _in_view(place), -1)
                    )
        return spare

    def _view(self, scene: Scene) -> Alignment:
        """A square of the scene: often round something like a face, since the rest teaches little."""
        rng, size = self._rng, np.array(scene.image.shape[1::-1])
        subjects = Alignment.concatenate([scene.faces, scene.lures])
        half = size.min() / 2 * _log_uniform(rng, 0.25, 1)
        centre = rng.uniform(0, size)
        if len(subjects) and rng.random() < 0.7:
            subject = subjects[rng.integers(len(subjects))]
            half = float(subject.scale) * SIDE / _log_uniform(rng, 16, 130)
            half = float(np.clip(half, min(SIDE / 5, size.min() / 2), size.min() * 0.7))
            centre = subject.centre + half * rng.uniform(-0.6, 0.6, 2)
        margin = np.minimum(half, size / 2)
        return Alignment.at(centre.clip(margin, size - margin), half, rng.normal(0, 0.1))

    def _scatter(self, heads: list[Head]) -> None:
        rng, placed = self._rng, []
        for head in heads:
            scale = _log_uniform(rng, *(_SMALL if head.source % HEADS else _LARGE)) / 2
            angle = rng.normal(0, 0.5 if rng.random() < 0.15 else 0.15)
            for _ in range(5):
                place = Alignment.at(rng.uniform(0.4 * scale, SIDE - 0.4 * scale, 2), scale, angle)
                if all(
                    place.centre_distance(other) > 0.85 * (place.scale + other.scale) for other in self._taken
                ):
                    self._taken.append(place)
                    placed.append((head, place))
                    break
        for _, place in placed if len(placed) == len(self._taken) else ():  # or it might hide a real face
            if rng.random() < 0.7:
                self._draw_body(place)
        for head, place in placed:
            self._paste(head, place)

    def _draw_body(self, place: Alignment) -> None:
        """Shoulders and hair, which tight crops lack. The scene shows through, as their texture."""
        rng = self._rng
        hair = rng.uniform(0.02, 0.2) * (1 + 3 * rng.random() ** 4) * np.array([1.15, 0.95, 0.85])
        shapes = [
            ((rng.normal(0, 0.3), 3.2), (rng.uniform(1.5, 2.3), 2.3), any_colour(rng)),
            ((rng.normal(0, 0.12), -0.4), (rng.uniform(0.85, 1.15), rng.uniform(1.05, 1.3)), hair),
        ]
        turns = np.linspace(0, 2 * np.pi, 20)
        for centre, radii, colour in shapes:
            outline = place.to_image(np.column_stack([np.cos(turns), np.sin(turns)]) * radii + centre)
            painted = cv2.fillConvexPoly(
                self._image.copy(), outline.round().astype(np.int32), colour.tolist()
            )
            opacity = rng.uniform(0.6, 1)
            self._image = cv2.addWeighted(painted, opacity, self._image, 1 - opacity, 0)

    def _paste(self, head: Head, place: Alignment) -> None:
        pixels = _warped(head.pixels, place, cv2.BORDER_CONSTANT)
        reach = 1.42 * REACH * place.scale
        (left, top), (right, bottom) = (
            np.maximum(0, place.centre + sign * reach).astype(int) for sign in (-1, 1)
        )
        window, pixels = self._image[top:bottom, left:right], pixels[top:bottom, left:right]
        if window.size:
            behind = window * cv2.cvtColor(1 - pixels[..., 3], cv2.COLOR_GRAY2RGB)
            window[:] = behind + self._rng.uniform(0.7, 1.2) * cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
        self._label(head, place)

    def _label(self, head: Head, place: Alignment) -> None:
        if not head.is_decoy:
            box, points = _box(place, head.landmarks), place.to_image(FIVE_POINTS)
            recognisable = head.seen > max(_LEAST_SEEN, _LEAST_SEEN_PIXELS / (2 * place.scale))
            self._labels.append((box, points, bool(recognisable) and _in_view(place), head.source))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _in_view(place: Alignment) -> bool:
    return bool((np.abs(place.centre - SIDE / 2) < SIDE / 2).all() and 5 < place.scale < 0.85 * SIDE)


def _box(place: Alignment, landmarks: Array) -> Array:
    points = place.to_image(np.vstack([landmarks, _FOREHEAD]))
    return np.concatenate([points.min(0), points.max(0)])


def _warped(pixels: Array, place: Alignment, border: int) -> Array:
    """A head's pixels, at their place in the collage."""
    side = round(2 * REACH * float(place.scale))
    if side < len(pixels):
        pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    corners = np.array([(0, 0), (len(pixels) - 1, 0), (0, len(pixels) - 1)], np.float32)
    placed = place.to_image(REACH * ((2 * corners + 1) / len(pixels) - 1)).astype(np.float32)
    return cv2.warpAffine(pixels, cv2.getAffineTransform(corners, placed), (SIDE, SIDE), borderMode=border)


def _photographed(image: Array, rng: np.random.Generator) -> Array:
    """As uint8, with one camera's faults over faces and scene alike."""
    saturation = 0 if rng.random() < 0.07 else rng.uniform(0.6, 1.25)
    gain = 255 * _log_uniform(rng, 0.55, 1.35) * rng.uniform(0.92, 1.08, (3, 1))
    mixing = gain * (saturation * np.eye(3) + (1 - saturation) / 3)
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, rng.uniform(-10, 20))]))
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.3))
    if rng.random() < 0.2:
        image = image + rng.uniform(1, 8) * rng.standard_normal((SIDE, SIDE, 1), np.float32)
    image = image.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))])
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return image
