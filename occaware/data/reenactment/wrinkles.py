"""The folds of skin that the mesh lacks, as a gain on the picture's brightness.

They are drawn in the face model's x and y, so they move with the mesh.
"""

import numpy as np

from occaware.core.arrays import Array
from occaware.data.reenactment.expressions import Expression
from occaware.media.canvas import curve, noise
from occaware.media.opencv import cv2

_SIZE, _PIXELS_PER_CM = 200, 10
_SUBPIXEL_BITS = 3
_SMOOTH_SKIN = 0.2
_AT_REST = (1, 4, 6, 12, 17, 24)  # age or a high light leaves a trace of these

Line = list[tuple[float, float]]


def to_map(points: Array) -> Array:
    """(n, 2 or 3) centimetres to (n, 2) pixels of the wrinkle map."""
    return np.asarray(points[:, :2] * (_PIXELS_PER_CM, -_PIXELS_PER_CM) + (100, 110))


class _Skin:
    """Depths of fine creases, and of broad hollows; a negative depth is a bulge."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.creases, self.hollows = np.zeros((2, _SIZE, _SIZE), np.float32)

    def _draw(self, layer: Array, line: Line, depth: float, width: int, both_sides: bool) -> None:
        for side in (1, -1) if both_sides else (1,):
            points = curve(np.array(line) * (side, 1) + self.rng.normal(0, 0.07, (len(line), 2)))
            pixels = (to_map(points) * 2**_SUBPIXEL_BITS).astype(int).tolist()
            tapered = (
                np.sin(np.linspace(0.35, np.pi - 0.35, len(pixels) - 1)) * depth * self.rng.uniform(0.6, 1.2)
            )
            for start, end, value in zip(pixels, pixels[1:], tapered.tolist(), strict=False):
                cv2.line(layer, start, end, value, width, cv2.LINE_8, _SUBPIXEL_BITS)

    def crease(self, line: Line, depth: float, width: int = 1, both_sides: bool = True) -> None:
        self._draw(self.creases, line, depth, width, both_sides)

    def hollow(self, line: Line, depth: float, both_sides: bool = True) -> None:
        self._draw(self.hollows, line, depth, 5, both_sides)

    def gain(self, light: Array) -> Array:
        uniform = self.rng.uniform
        creases = cv2.GaussianBlur(
            self.creases * (1 + 0.25 * noise(self.rng, _SIZE, 30)), (0, 0), uniform(0.7, 1.4)
        )
        hollows = cv2.GaussianBlur(self.hollows, (0, 0), uniform(2, 3.2))
        down, across = np.gradient(cv2.GaussianBlur(creases, (0, 0), 1.2) + 1.5 * hollows)
        lit = across * light[0] - down * light[1]  # a hollow's far side faces the light
        return np.asarray(
            (1 - uniform(0.25, 0.6) * creases - uniform(0.15, 0.45) * hollows + uniform(0.6, 1.6) * lit).clip(
                0.3, 1.25
            )
        )


def _forehead(skin: _Skin, inner: float, outer: float) -> None:
    uniform = skin.rng.uniform
    depth, reach = uniform(0, 1.2) * max(inner, outer), 4.7 if outer else uniform(1.8, 3)
    dip = uniform(-0.25, 0.3) if outer else uniform(-0.5, -0.1)
    for y in np.arange(uniform(7.2, 7.9), uniform(9, 11.5), uniform(0.6, 1.1)):
        if inner:
            line = [(-reach, y - 0.4), (-reach / 2, y + dip / 2), (0, y - dip / 2), (reach / 2, y + dip / 2)]
            skin.crease([*line, (reach, y - 0.4)], depth, both_sides=False)
        else:
            skin.crease([(2.2, y), (3.7, y + 0.2), (5, y - 0.3)], depth)


def _frown(skin: _Skin, strength: float) -> None:
    uniform = skin.rng.uniform
    x, depth = uniform(0.3, 0.85), strength * uniform(0.1, 1.4)
    furrow = [(x, 4.9), (x - 0.1, 5.8), (x + uniform(-0.2, 0.4), uniform(6.4, 7.4))]
    skin.crease(furrow, depth, 2)
    skin.hollow(furrow, strength * uniform(0.1, 0.7))
    skin.hollow([(1.3, 6.7), (2.1, 7.2), (3.1, 7.1)], strength * uniform(0, 0.8))
    skin.hollow([(1.2, 4.2), (2.0, 4.6), (3.2, 4.7)], strength * uniform(0, 0.8))
    if skin.rng.random() < 0.3:
        skin.crease([(0, 5), (0, 6), (0, 7.2)], depth, both_sides=False)
    if skin.rng.random() < 0.4:
        skin.crease([(-0.8, 4.3), (0, 4.4), (0.8, 4.3)], 0.7 * depth, both_sides=False)


def _nose(skin: _Skin, strength: float) -> None:
    rng, depth = skin.rng, strength * skin.rng.uniform(0.5, 1.4)
    for y in rng.uniform(3.3, 4.8, rng.integers(1, 4)):
        line = [(-0.9, y - 0.1), (0, y + rng.uniform(-0.1, 0.15)), (0.9, y - 0.1)]
        skin.crease(line, depth, int(rng.integers(1, 3)), both_sides=False)
    for drop in rng.uniform(0, 1.3, rng.integers(1, 4)):
        skin.crease(
            [(0.3, 2.3 - drop), (0.9, 2.7 - 0.9 * drop), (1.5 + 0.3 * drop, 3.1 - 0.7 * drop)], 0.7 * depth
        )
    skin.crease([(1.4, 2.9), (2.3, 2.2), (3.7, 2.2)], 0.6 * depth)


def _chin(skin: _Skin, strength: float) -> None:
    rng = skin.rng
    y, arch = rng.uniform(-5.2, -4.8), rng.uniform(0.1, 1.0)
    groove = [(-2.0, y - arch), (-1.1, y - arch / 4), (0, y), (1.1, y - arch / 4), (2.0, y - arch)]
    skin.crease(groove, strength * rng.uniform(0, 1) ** 2, 2, both_sides=False)
    skin.hollow(groove, strength * rng.uniform(0, 1.1), both_sides=False)
    skin.hollow([(-0.9, -6.0), (0, -5.9), (0.9, -6.0)], -strength * rng.uniform(0, 0.6), both_sides=False)
    skin.hollow([(-1.5, -6.9), (0, -6.7), (1.5, -6.9)], strength * rng.uniform(0, 1.2), both_sides=False)
    depth, width = strength * rng.uniform(0.1, 1.2), int(rng.integers(1, 3))
    for pit in rng.normal((0, -6.5), (0.9, 0.45), (rng.integers(4, 16), 2)):
        skin.crease([tuple(pit), tuple(pit + rng.normal(0, (0.3, 0.15)))], depth, width, both_sides=False)


# Per AU: a fold on each side of the face, and how deep its crease and its hollow can be.
_FOLDS: dict[int, list[tuple[Line, float, float]]] = {
    6: [
        ([(2, 2.6), (3.2, 2.1), (4.7, 2.5)], 0.8, 0.6),
        ([(2.6, 1.0), (3.8, 0.8), (5.0, 1.2)], 0, -0.6),
        *(([(4.9, 3.3), (5.9, 3.3 + rise)], 0.6, 0) for rise in (-0.7, 0, 0.5)),
    ],
    7: [([(2.1, 2.8), (3.2, 2.5), (4.4, 2.8)], 0.7, 0.3)],
    9: [([(1.3, 0.7), (2.4, -0.5), (3.0, -2.4)], 1.2, 1.2)],
    10: [([(1.5, 0.3), (2.7, -0.7), (3.2, -2.9)], 1.2, 1.2)],
    12: [([(1.9, 0), (3, -1.7), (3.3, -4.2)], 1.0, 1.1)],
    14: [([(2.8, -2.8), (3.05, -3.5), (2.8, -4.2)], 1.2, 1.0)],
    15: [([(2.4, -3.4), (2.9, -4.1), (3.1, -5.1)], 1.0, 1.0)],
    20: [([(2.2, -0.9), (3.1, -3.0), (3.1, -5.6)], 0.7, 0.9)],
    23: [([(2.5, -2.7), (2.75, -3.5), (2.4, -4.5)], 0.3, 0.7)],
    24: [
        ([(0, -3.4), (1.2, -3.35), (2.6, -3.5)], 1.5, 0.2),
        ([(0, -4.7), (0.9, -4.65), (1.8, -4.4)], 0, -0.5),
    ],
}


def wrinkle_map(expression: Expression, light: Array, rng: np.random.Generator) -> Array:
    """A square float32 gain, addressed by `to_map`. `light` points to the light, with y up."""
    skin = _Skin(rng)
    strengths = {au: rng.uniform(0.1, 0.45) for au in _AT_REST if rng.random() < 0.2} | expression
    # Smooth skin and flat light show none, so an AU must also be readable from shape alone.
    strengths = {au: strength for au, strength in strengths.items() if rng.random() > _SMOOTH_SKIN}
    if 1 in strengths or 2 in strengths:
        _forehead(skin, strengths.get(1, 0), strengths.get(2, 0))
    for au, draw in ((4, _frown), (9, _nose), (17, _chin)):
        if au in strengths:
            draw(skin, strengths[au])
    for au in sorted(strengths.keys() & _FOLDS.keys()):
        sharp, soft = strengths[au] * rng.uniform((0.1, 0.3), 1)
        for line, crease, hollow in _FOLDS[au]:
            if crease:
                skin.crease(line, sharp * crease, 2 if crease >= 1 else 1)
            if hollow:
                skin.hollow(line, soft * hollow)
    return skin.gain(light).astype(np.float32)
