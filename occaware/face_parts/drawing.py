"""Part boxes on a picture."""

import numpy as np

from occaware.face_parts import boxes
from occaware.faces.chips import CHIP_SPAN, pose_from_landmarks
from occaware.facs import PARTS, Array
from occaware.media.opencv import cv2

_HIDDEN, _VISIBLE = np.array([255, 60, 40]), np.array([40, 200, 255])  # apart for colour-blind eyes too
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def draw_parts(image: Array, points: Array, visibility: Array) -> None:
    """Draws in place on RGB pixels, from (70, 2) landmarks and (4,) part visibility."""
    unit = pose_from_landmarks(points)[1] / (CHIP_SPAN / 2)
    turn = np.array([[unit.real, unit.imag], [-unit.imag, unit.real]])
    for i in range(len(PARTS)):
        corners = (
            boxes.CENTRE_WEIGHTS[i] @ points
            + (boxes.CENTRE_SHIFTS[i] + _CORNERS * boxes.HALF_SIZES[i]) @ turn
        )
        colour = (_HIDDEN + (_VISIBLE - _HIDDEN) * visibility[i]).tolist()
        cv2.polylines(
            image,
            [corners.round().astype(np.int32)],
            True,
            colour,
            max(1, round(abs(unit) / 60)),
            cv2.LINE_AA,
        )
