"""Painting a drawn person. Features are painted from the landmarks, so these are exact."""

from collections.abc import Mapping

import numpy as np

from occaware.core.arrays import Array
from occaware.core.landmarks import COUNT, MIRROR
from occaware.data.occlusion.textures import any_colour, fabric
from occaware.data.synthetic import anatomy
from occaware.data.synthetic.anatomy import Person
from occaware.media.canvas import Canvas, curve, ellipse, noise
from occaware.media.opencv import cv2

_CENTRE, _SPAN = (0.0, 0.3), 2.7
_FLESH = np.arange(COUNT, COUNT + anatomy.OTHER_SIDE)
_MIRROR = np.array([*MIRROR, *(_FLESH + anatomy.OTHER_SIDE), *_FLESH])
_HAIRLINE = [_MIRROR[anatomy.TEMPLE], _MIRROR[anatomy.CROWN], anatomy.CROWN, anatomy.TEMPLE]
_GRID = 24


class Portrait:
    """One person in one scene, ready to be painted with any expression and pose."""

    def __init__(self, person: Person, rng: np.random.Generator, size: int) -> None:
        self._person, self._size = person, size
        own = np.random.default_rng(person.seed)
        grain = 0.035 * noise(own, size, 12) + 0.04 * noise(own, size, 45) + 0.035 * noise(own, size, 90)
        self._skin = (person.skin * (1 + own.uniform(0.5, 1.2) * grain[..., None])).astype(np.float32)
        self._hair = person.hair * (1 + 0.25 * noise(own, size, 60, 8))[..., None]
        self._hair_length = own.uniform(0.85, 1.4)
        self._scene = fabric(rng, size, any_colour(rng), rng.random() < 0.6)
        self._shirt = any_colour(rng)
        x, y = self._canvas().coordinates()
        self._light = rng.uniform(0.8, 1.12) + rng.uniform(-0.22, 0.22) * x + rng.uniform(-0.12, 0.05) * y

    def _canvas(self) -> Canvas:
        return Canvas(self._size, _CENTRE, _SPAN)

    def paint(self, points: Array, strengths: Mapping[str, float]) -> tuple[Array, Array]:
        """An RGB uint8 image of these points, and its (70, 2) landmarks in pixels."""
        canvas = self._canvas()
        canvas.pixels[..., :3], canvas.pixels[..., 3] = self._scene, 1
        self._head(canvas, points)
        for side in (points, points[_MIRROR]):
            self._wrinkles(canvas, side, strengths)
            self._eye(canvas, side)
        self._nose(canvas, points)
        self._mouth(canvas, points)
        canvas.shade(self._light)
        return canvas.to_uint8()[..., :3], canvas.to_pixels(points[:COUNT])

    def _head(self, canvas: Canvas, p: Array) -> None:
        person, middle = self._person, (p[0] + p[16]) / 2
        canvas.paint(canvas.area(ellipse(middle - (0, 0.1), 0.93, self._hair_length)), self._hair)
        canvas.paint(canvas.area(ellipse(middle + (0, 1.3), 0.48, 0.6, 0.4)), person.skin * 0.7)
        canvas.paint(canvas.area(ellipse(middle + (0, 1.95), 1.3, 0.5)), self._shirt)
        for ear in (p[1], p[15]):
            canvas.paint(canvas.area(ellipse(ear, 0.1, 0.2)), person.skin * 0.82)
        outline = curve(p[[*range(17), *_HAIRLINE]], closed=True)
        face = canvas.area(outline)
        roundness = 0.6 + 0.42 * canvas.area(outline, blur=0.09)
        canvas.paint(face, self._moved_skin(canvas, p) * roundness[..., None])
        if person.beard:
            stubble = canvas.area(p[[*range(2, 15), 35, 33, 31]], blur=0.04)
            canvas.paint(stubble * face * person.beard, self._hair)

    def _moved_skin(self, canvas: Canvas, points: Array) -> Array:
        """The skin follows the points, so that motion spreads from a muscle into its surroundings."""
        now, rest = canvas.to_pixels(points), canvas.to_pixels(self._person.shape)
        steps = (np.arange(_GRID) + 0.5) * self._size / _GRID - 0.5
        grid = np.stack(np.meshgrid(steps, steps), -1)
        pull = 1 / (((grid[:, :, None] - now) ** 2).sum(-1) + (0.05 * self._size) ** 2) ** 3
        shift = (pull @ (rest - now) / pull.sum(-1, keepdims=True)).astype(np.float32)
        source = cv2.resize(shift, (self._size, self._size), interpolation=cv2.INTER_CUBIC)
        source += np.stack(np.meshgrid(*[np.arange(self._size, dtype=np.float32)] * 2), -1)
        return cv2.remap(
            self._skin, source[..., 0], source[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    def _crease(self, canvas: Canvas, points: list[Array], depth: float, width: float = 0.02) -> None:
        if depth > 0.02:
            canvas.paint(canvas.line(curve(points), width, 0.009) * min(depth, 1), self._person.skin * 0.4)

    def _wrinkles(self, canvas: Canvas, p: Array, strengths: Mapping[str, float]) -> None:
        """One side's; `p` is mirrored for the other."""
        out, down = p[36] - p[39], (p[33] - p[27]) / 2
        inner, outer = p[anatomy.INNER_FOREHEAD], p[anatomy.OUTER_FOREHEAD]
        smile_line = [p[31], (p[anatomy.SMILE_LINE] + p[31]) / 2 + 0.15 * out, p[48] + 0.25 * out]
        creases = {
            "AU01": [[inner + k * down + t * out for t in (0.3, -0.65)] for k in (0.15, -0.15)],
            "AU02": [[outer + k * down + t * out for t in (0.4, -0.5)] for k in (0.15, -0.15)],
            "AU04": [[p[21] - 0.2 * out + k * down for k in (0.3, -0.5)]],
            "AU06": [
                [p[36] + 0.1 * out, p[36] + 0.45 * out + 0.25 * down],
                [p[36] + 0.3 * down, p[41] + 0.32 * down, p[39] + 0.25 * down],
            ],
            "AU09": [[p[28] + k * down, p[28] + 0.4 * out + (k + 0.2) * down] for k in (-0.4, -0.1, 0.2)],
            "AU12": [smile_line],
            "AU17": [[p[57] + 0.25 * down, p[58] + 0.3 * down, p[59] + 0.55 * down]],
            "AU20": [[p[48] + 0.15 * out + k * down for k in (-0.25, 0.5)]],
        }
        self._crease(canvas, smile_line, 0.12)
        for au, lines in creases.items():
            for line in lines:
                self._crease(canvas, line, 0.65 * strengths.get(au, 0))

    def _eye(self, canvas: Canvas, p: Array) -> None:
        person = self._person
        upper, lower = curve(p[36:40]), curve(p[[39, 40, 41, 36]])
        canvas.paint(canvas.line(upper, 0.1, 0.03) * 0.3, person.skin * 0.5)
        opening = canvas.area(np.vstack([upper, lower])) * min(1, np.linalg.norm(p[37] - p[41]) / 0.03)
        canvas.paint(opening, (0.88, 0.86, 0.83))
        for offset, radius, colour in ((0, 0.062, person.iris), (0, 0.026, 0.02), (-0.018, 0.008, 0.95)):
            canvas.paint(canvas.area(ellipse(p[68] + offset, radius, radius)) * opening, colour)
        canvas.paint(canvas.line(upper, 0.018), person.hair * 0.4)
        canvas.paint(canvas.line(curve(p[17:22]), person.brow_width, 0.008) * 0.92, self._hair)

    def _nose(self, canvas: Canvas, p: Array) -> None:
        canvas.paint(canvas.line(p[27:31], 0.07, 0.025) * 0.4, self._person.skin * 1.2)
        self._crease(canvas, list(p[31:36]), 0.6, 0.025)
        for wing, nostril in ((31, 32), (35, 34)):
            self._crease(
                canvas, [(p[29] + p[wing]) / 2, p[wing] + 0.25 * (p[wing] - p[33]) - (0, 0.04), p[wing]], 0.4
            )
            canvas.paint(
                canvas.area(ellipse(p[nostril] - (0, 0.025), 0.035, 0.018), 0.006), self._person.skin * 0.25
            )

    def _mouth(self, canvas: Canvas, p: Array) -> None:
        lips = self._person.lips
        canvas.paint(canvas.area(np.vstack([curve(p[48:55]), curve(p[[*range(54, 60), 48]])]), 0.005), lips)
        upper, lower = curve(p[60:65]), curve(p[[64, 65, 66, 67, 60]])
        opening = canvas.area(np.vstack([upper, lower]))
        canvas.paint(opening, (0.14, 0.04, 0.05))
        if np.linalg.norm(p[62] - p[66]) > 0.025:
            canvas.paint(canvas.line(upper[2:-2], 0.085) * opening, (0.9, 0.88, 0.8))
        canvas.paint(canvas.line(upper, 0.012), lips * 0.4)
