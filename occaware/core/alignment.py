"""Chips, the levelled square face crops that every model reads, and where they lie in a picture.

Chip units run from -1 (left, top) to 1. Pixel centres are whole numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from occaware.core.arrays import Array, ArrayBatch
from occaware.core.landmarks import MEAN_FACE, STABLE

# The standard chip, which prepared faces are stored as and alignments are measured by.
CHIP_SIZE = 160
CHIP_SPAN = 2.1  # in face units
CHIP_CENTRE = (0.0, 0.4)
CHIP_FACE = (MEAN_FACE - CHIP_CENTRE) / (CHIP_SPAN / 2)

# A detector's box: its mean side, and how far its centre lies below the eyes, in face units.
_BOX_SIDE, _BOX_CENTRE = 1.8, 0.27


def _complex(points: Array) -> Array:
    return np.ascontiguousarray(points, float).view(complex)[..., 0]


def _points(values: Array) -> Array:
    return np.ascontiguousarray(values[..., None], complex).view(float)


@dataclass(frozen=True, eq=False)
class Alignment(ArrayBatch):
    """The shift, scale and rotation that put a chip in its picture: one, or a batch that broadcasts."""

    # (..., 2) complex numbers a and b: the chip point x + iy lies at the pixel a + b * (x + iy).
    coefficients: Array

    @classmethod
    def at(cls, centre: Array, scale: Array | float, angle: Array | float = 0.0) -> Self:
        """From the values that `centre`, `scale` and `angle` give back."""
        return cls(np.stack(np.broadcast_arrays(_complex(centre), scale * np.exp(1j * angle)), -1))

    @classmethod
    def fit(cls, points: Array, chip_points: Array) -> Self:
        """Takes (n, 2) chip points nearest to (..., n, 2) pixels."""
        pixels, places = _complex(points), _complex(chip_points)
        spread = places - places.mean()
        axis = pixels @ spread.conj() / (np.abs(spread) ** 2).sum()
        return cls(np.stack([pixels.mean(-1) - axis * places.mean(), axis], -1))

    @classmethod
    def from_landmarks(cls, points: Array) -> Self:
        """From (..., 70, 2) pixels."""
        return cls.fit(points[..., STABLE, :], CHIP_FACE[STABLE])

    @classmethod
    def from_box(cls, box: Array, angle: Array | float = 0.0) -> Self:
        """From a detector's (..., 4) x, y, width and height, and the face's tilt in radians."""
        unit = box[..., 2:].mean(-1) / _BOX_SIDE * np.exp(1j * np.asarray(angle))
        centre = _complex(box[..., :2] + box[..., 2:] / 2) + 1j * unit * (CHIP_CENTRE[1] - _BOX_CENTRE)
        return cls(np.stack([centre, unit * CHIP_SPAN / 2], -1))

    @classmethod
    def stack(cls, singles: Sequence[Alignment]) -> Self:
        return cls(np.array([single.coefficients for single in singles], complex).reshape(-1, 2))

    @classmethod
    def where(cls, condition: Array, if_true: Alignment, if_false: Alignment) -> Self:
        return cls(np.where(condition[..., None], if_true.coefficients, if_false.coefficients))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.coefficients[rows])

    @property
    def centre(self) -> Array:
        """(..., 2) x and y, in pixels."""
        return _points(self.coefficients[..., 0])

    @property
    def scale(self) -> Array:
        """Pixels per chip unit, which is half the chip's side."""
        return np.asarray(np.abs(self.coefficients[..., 1]))

    @property
    def angle(self) -> Array:
        """Radians, clockwise in the picture."""
        return np.asarray(np.angle(self.coefficients[..., 1]))

    def to_image(self, points: Array) -> Array:
        """(..., n, 2) chip points to pixels."""
        return _points(self.coefficients[..., :1] + self.coefficients[..., 1:] * _complex(points))

    def to_chip(self, points: Array) -> Array:
        """(..., n, 2) pixels to chip points."""
        return _points((_complex(points) - self.coefficients[..., :1]) / self.coefficients[..., 1:])

    def shifted(self, pixels: Array) -> Self:
        coefficients = self.coefficients.copy()
        coefficients[..., 0] += _complex(pixels)
        return type(self)(coefficients)

    def zoomed_out(self, factor: float) -> Self:
        return type(self)(self.coefficients * (1, factor))

    def centre_distance(self, other: Alignment) -> Array:
        """In pixels."""
        return np.asarray(np.abs(self.coefficients[..., 0] - other.coefficients[..., 0]))

    def distance(self, other: Alignment) -> Array:
        """Shift plus change of scale and angle, in chip units."""
        change = np.abs(self.coefficients - other.coefficients).sum(-1)
        return np.asarray(change / (self.scale + other.scale + 1e-9) * 2)


@dataclass(frozen=True)
class ChipGeometry:
    """The chip that a model reads. In face units, the outer eye corners are at (-0.5, 0) and (0.5, 0)."""

    size: int = CHIP_SIZE  # pixels
    span: float = CHIP_SPAN  # face units
    centre: tuple[float, float] = CHIP_CENTRE  # face units

    @property
    def zoom(self) -> float:
        """Its side over the standard chip's."""
        return self.span / CHIP_SPAN

    @property
    def offset(self) -> Array:
        """(2,) its centre, in the standard chip's units."""
        return np.asarray(np.subtract(self.centre, CHIP_CENTRE) / (CHIP_SPAN / 2))

    def place(self, standard: Alignment) -> Alignment:
        """Where this chip lies, given where the standard one does."""
        if (self.span, self.centre) == (CHIP_SPAN, CHIP_CENTRE):
            return standard
        centres = standard.to_image(self.offset[None])[..., 0, :]
        return Alignment.at(centres, standard.scale * self.zoom, standard.angle)


STANDARD_CHIP = ChipGeometry()


def chip_pixels(points: Array, size: int = CHIP_SIZE) -> Array:
    """Chip units to the chip's own pixels."""
    return np.asarray((points + 1) * size / 2 - 0.5)
