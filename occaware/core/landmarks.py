"""The 70 landmarks: their mirror order, a mean face, and what can be read off them."""

import numpy as np

from occaware.core.arrays import Array
from occaware.core.facs import POINTS

COUNT = 70
MIRROR = [
    *range(16, -1, -1),
    *range(26, 16, -1),
    *(27, 28, 29, 30, 35, 34, 33, 32, 31),
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
    *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65),
    *(69, 68),
]
COLUMNS = [f"{axis}_{i}" for axis in "xy" for i in range(COUNT)]
BOX = ["box_x", "box_y", "box_width", "box_height"]
# Expression hardly moves these, so they align a face without hiding what it does.
STABLE = [0, 1, 2, 3, 13, 14, 15, 16, 27, 28, 29, 30, 31, 33, 35, 36, 39, 42, 45]

# fmt: off
_RIGHT_HALF = {
    0: (-.79, .04), 1: (-.79, .19), 2: (-.74, .50), 3: (-.71, .65), 4: (-.64, .86), 5: (-.57, .97),
    6: (-.37, 1.13), 7: (-.15, 1.23), 8: (0, 1.24),
    17: (-.65, -.16), 18: (-.58, -.22), 19: (-.48, -.25), 20: (-.34, -.25), 21: (-.17, -.23),
    27: (0, -.03), 28: (0, .14), 29: (0, .21), 30: (0, .37), 31: (-.17, .48), 32: (-.09, .51),
    33: (0, .51), 36: (-.50, 0), 37: (-.43, -.04), 38: (-.32, -.05), 39: (-.20, .02),
    40: (-.30, .03), 41: (-.41, .04), 48: (-.29, .76), 49: (-.17, .69), 50: (-.09, .67),
    51: (0, .68), 57: (0, .86), 58: (-.09, .85), 59: (-.16, .84), 60: (-.26, .755),
    61: (-.07, .75), 62: (0, .75), 66: (0, .755), 67: (-.07, .755), 68: (-.36, -.01),
}
# fmt: on


def symmetric(right_half: dict[int, tuple[float, float]]) -> Array:
    """(70, 2) values from those of the person's right half; the rest are 0."""
    points = np.zeros((COUNT, 2))
    for index, (x, y) in right_half.items():
        points[MIRROR[index]], points[index] = (-x, y), (x, y)
    return points


# In face units: the outer eye corners are at (-0.5, 0) and (0.5, 0), and y points down.
MEAN_FACE = symmetric(_RIGHT_HALF)


def with_pupils(points: Array) -> Array:
    """(..., 68, 2) to (..., 70, 2), with each pupil at the middle of its eye."""
    pupils = [points[..., start : start + 6, :].mean(-2, keepdims=True) for start in (36, 42)]
    return np.concatenate([points, *pupils], -2)


def eye_distance(points: Array) -> Array:
    """Between the outer eye corners of (..., 70, 2) points."""
    return np.asarray(np.linalg.norm(points[..., 45, :] - points[..., 36, :], axis=-1))


def part_means(values: Array, parts: tuple[str, ...]) -> Array:
    """(..., 70) to (..., len(parts))."""
    return np.stack([values[..., POINTS[part]].mean(-1) for part in parts], -1)


def inside(points: Array, width: int | Array, height: int | Array) -> Array:
    x, y = points[..., 0], points[..., 1]
    return np.asarray((x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5))


def bounding_box(points: Array) -> Array:
    """(..., 4) x, y, width, height."""
    low = points.min(-2)
    return np.concatenate([low, points.max(-2) - low], -1)
