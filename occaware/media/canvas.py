"""Soft-edged painting, for drawn faces and occluders."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from occaware.core.arrays import Array
from occaware.media.opencv import cv2

_SUBPIXEL_BITS = 4


class Canvas:
    """A square RGBA picture (float32, 0 to 1, premultiplied) addressed in the caller's units."""

    def __init__(self, size: int, centre: ArrayLike = (0, 0), span: float = 2.0) -> None:
        self.size = size
        self.pixels = np.zeros((size, size, 4), np.float32)
        self._scale = size / span
        self._origin = np.asarray(centre) - span / 2

    def to_pixels(self, points: ArrayLike) -> Array:
        return np.asarray((np.asarray(points) - self._origin) * self._scale - 0.5)

    def coordinates(self) -> tuple[Array, Array]:
        """x and y of every pixel."""
        steps = (np.arange(self.size) + 0.5) / self._scale
        x, y = np.meshgrid(steps + self._origin[0], steps + self._origin[1])
        return x.astype(np.float32), y.astype(np.float32)

    def area(self, outline: ArrayLike, blur: float = 0) -> Array:
        """(size, size) coverage of a polygon."""
        return self._cover(
            outline, blur, lambda mask, p: cv2.fillPoly(mask, [p], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        )

    def line(self, points: ArrayLike, width: float, blur: float = 0) -> Array:
        """(size, size) coverage of an open line."""
        pixels = width * self._scale
        thickness = max(1, round(pixels))
        cover = self._cover(
            points,
            blur,
            lambda mask, p: cv2.polylines(mask, [p], False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS),
        )
        return cover * min(1.0, pixels)

    def paint(self, cover: Array, colour: ArrayLike) -> None:
        """Lays one RGB colour, or a (size, size, 3) picture, over the canvas."""
        x, y, width, height = cv2.boundingRect((cover > 0.002).view(np.uint8))
        window = np.s_[y : y + height, x : x + width]
        rgb = np.asarray(colour, np.float32)
        layer = np.ones((height, width, 4), np.float32)
        layer[..., :3] = rgb[window] if rgb.ndim == 3 else rgb
        self.pixels[window] += (layer - self.pixels[window]) * cover[window][..., None]

    def shade(self, gain: Array) -> None:
        """Multiplies the colour by a (size, size) gain, and leaves alpha."""
        self.pixels[..., :3] *= gain[..., None]

    def to_uint8(self) -> Array:
        alpha = self.pixels[..., 3:].clip(0, 1)
        return np.asarray((self.pixels.clip(0, alpha) * 255 + 0.5).astype(np.uint8))

    def _cover(self, points: ArrayLike, blur: float, draw: Callable[[Array, Array], object]) -> Array:
        mask: Array = np.zeros((self.size, self.size), np.uint8)
        draw(mask, np.round(self.to_pixels(points) * 2**_SUBPIXEL_BITS).astype(np.int32))
        cover: Array = mask.astype(np.float32) / 255
        return cv2.GaussianBlur(cover, (0, 0), blur * self._scale) if blur else cover


def curve(points: ArrayLike, closed: bool = False) -> Array:
    """A smooth line through (n, 2) points, by four-point subdivision."""
    line = np.asarray(points, float)
    for _ in range(2):
        if closed:
            padded = np.vstack([line[-1:], line, line[:2]])
        else:
            padded = np.vstack([2 * line[0] - line[1], line, 2 * line[-1] - line[-2]])
        middles = (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
        line = np.insert(line, np.arange(1, len(middles) + 1), middles, axis=0)
    return line


def ellipse(centre: ArrayLike, width: float, height: float, squareness: float = 1.0) -> Array:
    """An outline with these radii; `squareness` under 1 tends to a rectangle."""
    angles = np.linspace(0, 2 * np.pi, 33)
    unit = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.asarray(np.sign(unit) * np.abs(unit) ** squareness * (width, height) + np.asarray(centre))


def mirrored(half: ArrayLike) -> Array:
    """Closes an outline that starts and ends on x = 0 with its mirror image."""
    points = np.asarray(half, float)
    return np.vstack([points, points[-2:0:-1] * (-1, 1)])


def noise(rng: np.random.Generator, size: int, cells: int, cells_down: int | None = None) -> Array:
    """(size, size) smooth noise, with a standard deviation near 1."""
    coarse = rng.standard_normal((cells_down or cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
