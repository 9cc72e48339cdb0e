"""Part boxes on a picture."""

import numpy as np

from occaware.core import part_boxes
from occaware.core.alignment import CHIP_SPAN, Alignment
from occaware.core.arrays import Array
from occaware.core.facs import PARTS
from occaware.media.opencv import cv2

_HIDDEN, _VISIBLE = np.array([255, 60, 40]), np.array([40, 200, 255])  # apart for colour-blind eyes too
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def draw_parts(image: Array, points: Array, visibility: Array) -> None:
    """Draws in place on RGB pixels, from (70, 2) landmarks and (4,) part visibility."""
    alignment = Alignment.from_landmarks(points)
    unit = float(alignment.scale) / (CHIP_SPAN / 2)  # pixels per face unit
    cos, sin = np.cos(alignment.angle), np.sin(alignment.angle)
    turn = unit * np.array([[cos, sin], [-sin, cos]])
    for i in range(len(PARTS)):
        corners = (
            part_boxes.CENTRE_WEIGHTS[i] @ points
            + (part_boxes.CENTRE_SHIFTS[i] + _CORNERS * part_boxes.HALF_SIZES[i]) @ turn
        )
        colour = (_HIDDEN + (_VISIBLE - _HIDDEN) * visibility[i]).tolist()
        cv2.polylines(
            image,
            [corners.round().astype(np.int32)],
            True,
            colour,
            max(1, round(unit / 60)),
            cv2.LINE_AA,
        )
