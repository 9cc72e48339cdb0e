"""Sunglasses, drawn on the mean face in face units."""

import numpy as np

from occaware.core.arrays import Array
from occaware.data.occlusion.textures import any_colour, photo_texture
from occaware.media.canvas import Canvas, curve, ellipse

SUNGLASSES_STYLES = ("square", "round", "aviator", "cat_eye", "shield")


def draw_sunglasses(canvas: Canvas, rng: np.random.Generator, variant: int) -> None:
    style = SUNGLASSES_STYLES[variant % len(SUNGLASSES_STYLES)]
    lens = _lens_outline(rng, style)
    rim = rng.uniform(0.012, 0.025) if style in ("aviator", "round") else rng.uniform(0.02, 0.07)
    frame = np.full(3, rng.uniform(0.02, 0.15)) if rng.random() < 0.6 else any_colour(rng)
    glass, opacity = _glass(canvas, rng), min(1.0, rng.uniform(0.9, 1.15))
    inner, outer = lens[lens[:, 0].argmin()], lens[lens[:, 0].argmax()]
    bridge = curve([(-inner[0], -0.03), (0, -0.06), (inner[0], -0.03)])
    canvas.paint(canvas.line(bridge, rim * 1.2), frame)
    for side in (-1, 1):
        temple = np.array([(outer[0] - 0.02, -0.06), (0.84, -0.03)]) * (side, 1)
        canvas.paint(canvas.line(temple, rim * 1.3), frame)
        canvas.paint(canvas.area(lens * (side, 1)) * opacity, glass)
        canvas.paint(canvas.line(np.vstack([lens, lens[:1]]) * (side, 1), rim), frame)


def _lens_outline(rng: np.random.Generator, style: str) -> Array:
    width, height = rng.uniform(0.27, 0.32), rng.uniform(0.15, 0.24)
    centre = np.array([0.38, rng.uniform(0.02, 0.07)])
    if style == "round":
        return ellipse(centre, width - 0.04, width - 0.06)
    if style == "shield":
        return ellipse((0.37, centre[1]), 0.39, height, 0.5)
    lens = ellipse((0, 0), width, height, {"square": 0.5, "aviator": 0.75, "cat_eye": 0.8}[style])
    if style == "aviator":
        lens[:, 1] *= np.where(lens[:, 1] > 0, 1.3 + 1.2 * lens[:, 0], 0.85)
    if style == "cat_eye":
        lens[:, 1] -= 0.22 * lens[:, 0]
    return np.asarray(lens + centre)


def _glass(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Dark or mirrored, with a gradient, a reflected scene and glints."""
    mirror = rng.random() < 0.25
    tint = any_colour(rng) * (0.8 if mirror else rng.uniform(0.02, 0.25))
    x, y = canvas.coordinates()
    glass = tint * (1 + rng.uniform(-1, 3) * y).clip(0.3, 2)[..., None]
    glass = glass + photo_texture(rng, canvas.size) * (0.5 if mirror else rng.uniform(0, 0.2))
    if rng.random() < 0.6:
        spot, reach = rng.uniform((0.2, -0.08), (0.55, 0.1)), rng.uniform(0.015, 0.09, 2)
        glint = np.exp(-((((x % 0.76) - spot[0]) / reach[0]) ** 2) - ((y - spot[1]) / reach[1]) ** 2)
        glass = glass + rng.uniform(0.2, 0.9) * glint[..., None]
    return np.asarray(glass)
