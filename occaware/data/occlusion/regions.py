"""The five large occlusions of Poux et al."""

import numpy as np

from occaware.core.arrays import Array
from occaware.core.landmarks import MEAN_FACE
from occaware.core.regions import region_polygons
from occaware.media.canvas import Canvas
from occaware.media.opencv import cv2

_NUMBERS = {
    "none": [],
    "right_half": [1, 2, 6, 7, 8, 12, 14, 15, 18, 19, 20, 24],
    "left_half": [4, 5, 9, 10, 11, 13, 16, 17, 21, 22, 23, 25],
    "lower_face": list(range(14, 26)),
    "upper_face": list(range(1, 14)),
    "middle": list(range(12, 18)),
}
HIDDEN_REGIONS = {name: [number - 1 for number in numbers] for name, numbers in _NUMBERS.items()}
PAINT = 128


def hidden_outline(points: Array, occlusion: str) -> Array:
    """The hull of the hidden regions, so that the eyes and lips between them are hidden too."""
    polygons = region_polygons(points)
    vertices = np.vstack([polygons[region] for region in HIDDEN_REGIONS[occlusion]])
    return cv2.convexHull(vertices.astype(np.float32))[:, 0]


def paint_occlusion(frames: Array, points: Array, occlusion: str) -> Array:
    """A copy of (frames, height, width[, 3]) with the hidden area flat grey."""
    painted = frames.copy()
    if HIDDEN_REGIONS[occlusion]:
        mask: Array = np.zeros(frames.shape[1:3], np.uint8)
        polygons = dict(enumerate(region_polygons(points)))
        hidden = [polygons.pop(region) for region in HIDDEN_REGIONS[occlusion]]
        # The hull cuts corners off visible regions, which get them back.
        for outlines, value in (
            ([hidden_outline(points, occlusion)], 1),
            (polygons.values(), 0),
            (hidden, 1),
        ):
            for outline in outlines:
                cv2.fillPoly(mask, [outline.round().astype(np.int32)], value)
        painted[:, mask > 0] = PAINT
    return painted


def draw_region(canvas: Canvas, rng: np.random.Generator, variant: int) -> None:
    """One of the five as a template on the mean face."""
    occlusion = list(HIDDEN_REGIONS)[1 + variant % 5]
    canvas.paint(canvas.area(hidden_outline(MEAN_FACE, occlusion)), np.full(3, rng.random()))
