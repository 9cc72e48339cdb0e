"""Telling which of the paper's occlusions a face is under."""

from functools import cache

import numpy as np

from occaware.core.alignment import CHIP_FACE, CHIP_SIZE
from occaware.core.arrays import Array
from occaware.core.regions import REGION_COUNT, region_means, region_polygons
from occaware.data.occlusion.regions import HIDDEN_REGIONS, paint_occlusion
from occaware.media.opencv import cv2

OCCLUSIONS = list(HIDDEN_REGIONS)
_SAME_COLOUR = 8  # of 255, in each channel: more than noise and compression leave
_PLAIN_ENOUGH = 0.6  # bare skin stays under this, even where it is overexposed


def unpainted_pixels(points: Array, occlusion: str) -> Array:
    blank = np.zeros((1, CHIP_SIZE, CHIP_SIZE), np.uint8)
    return np.asarray(paint_occlusion(blank, points, occlusion)[0] == 0)


def find_occlusion(chip: Array, points: Array, visibility: Array) -> str:
    """From an RGB chip, and its landmarks' pixels and visibility.

    Landmarks alone overlook `middle`: they lie on the rim of the cheeks, and none inside.
    """
    return _under_plain_cover(chip, points) or _by_visibility(visibility)


def _under_plain_cover(chip: Array, points: Array) -> str | None:
    """The occlusion whose regions have one colour, which the rest of the face lacks."""
    region_map: Array = np.full(chip.shape[:2], REGION_COUNT, np.uint8)
    for region, polygon in enumerate(region_polygons(points)):
        cv2.fillPoly(region_map, [polygon.round().astype(np.int32)], region)
    face = region_map < REGION_COUNT
    colours, regions = cv2.medianBlur(chip, 3)[face], region_map[face]

    def plainness(occlusion: str) -> float:
        hidden = np.isin(regions, HIDDEN_REGIONS[occlusion])
        if hidden.all() or not hidden.any():
            return 0.0
        alike = np.abs(colours - np.median(colours[hidden], 0)).max(1) <= _SAME_COLOUR
        return float(alike[hidden].mean() - alike[~hidden].mean())

    plainest = max(OCCLUSIONS, key=plainness)
    return plainest if plainness(plainest) > _PLAIN_ENOUGH else None


@cache
def _expected_visibility() -> Array:
    """(occlusions, 25): what the face part model should see under each."""
    points, rows = (CHIP_FACE + 1) * CHIP_SIZE / 2, []
    x, y = points.astype(int).T
    for occlusion in OCCLUSIONS:
        # Blurred, then squared: a landmark on the paint's edge looks mostly visible.
        seen = cv2.GaussianBlur(unpainted_pixels(points, occlusion).astype(np.float32), (0, 0), 2)
        rows.append(region_means(1 - (1 - seen[y, x]) ** 2))
    return np.array(rows)


def _by_visibility(visibility: Array) -> str:
    """The occlusion that best explains which regions are hidden."""
    surprise = _expected_visibility() - region_means(visibility)
    # Using a hidden region costs more than passing over a visible one.
    return OCCLUSIONS[int((surprise**2 * np.where(surprise > 0, 2, 1)).sum(1).argmin())]
