"""Chips: the levelled, square face crops that every model reads.

A *pose* places a chip in its image as two complex numbers, centre and axis: the chip point z,
from -1-1j (top left) to 1+1j, lies at pixel `centre + axis * z`. Pixel centres are whole numbers.
"""

import numpy as np

from occaware.faces.landmarks import MEAN_FACE, STABLE
from occaware.facs import Array
from occaware.media.opencv import cv2

CHIP_SIZE = 160
CHIP_SPAN = 2.1  # in face units
CHIP_CENTRE = (0.0, 0.4)
CHIP_FACE = (MEAN_FACE - CHIP_CENTRE) / (CHIP_SPAN / 2)
PREPROCESSING = {"chip_size": CHIP_SIZE, "chip_span": CHIP_SPAN, "chip_centre": list(CHIP_CENTRE)}

# A detector's box: its mean side, and how far its centre lies below the eyes, in face units.
_BOX_SIDE, _BOX_CENTRE = 1.8, 0.27


def _complex(points: Array) -> Array:
    return np.ascontiguousarray(points, float).view(complex)[..., 0]


def _points(values: Array) -> Array:
    return np.ascontiguousarray(values[..., None], complex).view(float)


def fit_pose(points: Array, chip_points: Array) -> Array:
    """The (..., 2) poses that take (n, 2) chip points nearest to (..., n, 2) pixels."""
    pixels, places = _complex(points), _complex(chip_points)
    spread = places - places.mean()
    axis = pixels @ spread.conj() / (np.abs(spread) ** 2).sum()
    return np.stack([pixels.mean(-1) - axis * places.mean(), axis], -1)


def pose_from_landmarks(points: Array) -> Array:
    """(..., 70, 2) pixels to (..., 2) poses."""
    return fit_pose(points[..., STABLE, :], CHIP_FACE[STABLE])


def pose_from_box(box: Array, roll: Array | float = 0.0) -> Array:
    """(..., 4) x, y, width, height, and the roll in radians, to (..., 2) poses."""
    unit = box[..., 2:].mean(-1) / _BOX_SIDE * np.exp(1j * np.asarray(roll))
    centre = _complex(box[..., :2] + box[..., 2:] / 2) + 1j * unit * (CHIP_CENTRE[1] - _BOX_CENTRE)
    return np.stack([centre, unit * CHIP_SPAN / 2], -1)


def pose_distance(a: Array, b: Array) -> Array:
    """Shift plus change of size and roll, in half chips. Poses broadcast."""
    return np.asarray(np.abs(a - b).sum(-1) / (np.abs(a[..., 1]) + np.abs(b[..., 1]) + 1e-9) * 2)


def to_image(pose: Array, points: Array) -> Array:
    """(..., n, 2) chip points to pixels."""
    return _points(pose[..., :1] + pose[..., 1:] * _complex(points))


def to_chip(pose: Array, points: Array) -> Array:
    """(..., n, 2) pixels to chip points."""
    return _points((_complex(points) - pose[..., :1]) / pose[..., 1:])


def cut_chip(image: Array, pose: Array, size: int = CHIP_SIZE) -> Array:
    """(size, size, channels). The image's edge is repeated where the chip reaches past it."""
    centre, axis = complex(pose[0]), complex(pose[1])
    step = 2 * axis / size
    shrink = round(abs(step))
    if shrink > 1:  # sampling alone would alias
        reach = 1.5 * abs(axis)
        left, top = (max(0, int(c - reach) // shrink * shrink) for c in (centre.real, centre.imag))
        window = image[top : top + int(2 * reach) + shrink, left : left + int(2 * reach) + shrink]
        height, width = window.shape[0] // shrink, window.shape[1] // shrink
        if height and width:
            window = window[: height * shrink, : width * shrink]
            image = cv2.resize(window, (width, height), interpolation=cv2.INTER_AREA)
            centre = (centre - complex(left, top) - (shrink - 1) / 2 * (1 + 1j)) / shrink
            step /= shrink
    corner = centre - step * (size - 1) / 2 * (1 + 1j)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
