"""Part boxes on a picture."""

import numpy as np

from occaware.core import part_boxes
from occaware.core.alignment import CHIP_SPAN, Alignment
from occaware.core.arrays import Array
from occaware.core.facs import PARTS
from occaware.media.opencv import cv2

_HIDDEN, _VISIBLE = np.array([255, 60, 40]), np.array([40, 200, 255])  # apart for colour-blind eyes too
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def part_outlines(points: Array) -> Array:
    """(70, 2) landmarks to the (4, 4, 2) corners of each part's box."""
    alignment, parts = Alignment.from_landmarks(points), slice(len(PARTS))
    cos, sin = np.cos(alignment.angle), np.sin(alignment.angle)
    turn = _pixels_per_face_unit(alignment) * np.array([[cos, sin], [-sin, cos]])
    corners = part_boxes.CENTRE_SHIFTS[parts, None] + _CORNERS * part_boxes.HALF_SIZES[parts, None]
    return np.asarray((part_boxes.CENTRE_WEIGHTS[parts] @ points)[:, None] + corners @ turn)


def part_colour(visibility: float) -> Array:
    """RGB from 0 to 255."""
    return np.asarray(_HIDDEN + (_VISIBLE - _HIDDEN) * visibility)


def draw_parts(image: Array, points: Array, visibility: Array) -> None:
    """Draws in place on RGB pixels, from (70, 2) landmarks and (4,) part visibility."""
    thickness = max(1, round(_pixels_per_face_unit(Alignment.from_landmarks(points)) / 60))
    for corners, seen in zip(part_outlines(points).round().astype(np.int32), visibility, strict=True):
        cv2.polylines(image, [corners], True, part_colour(seen).tolist(), thickness, cv2.LINE_AA)


def _pixels_per_face_unit(alignment: Alignment) -> float:
    return float(alignment.scale) / (CHIP_SPAN / 2)
