"""Arbitrary things in front of a face, and scenes with no face, on a canvas from -1 to 1."""

import numpy as np

from occaware.core.arrays import Array
from occaware.data.occlusion.textures import any_colour, fabric, photo_texture, relief, skin_colour
from occaware.media.canvas import Canvas, curve, ellipse, noise


def _filling(rng: np.random.Generator, size: int) -> Array:
    pick = rng.random()
    if pick < 0.5:
        return photo_texture(rng, size)
    if pick < 0.6:
        return np.full((size, size, 3), rng.choice([0, 1, rng.random()]), np.float32)
    colour = skin_colour(rng) if pick < 0.72 else any_colour(rng)
    light = 1 + rng.uniform(0, 0.2) * noise(rng, size, *rng.integers(3, 14, 2))
    return np.asarray(fabric(rng, size, colour, pick > 0.85) * light[..., None])


def draw_clutter(canvas: Canvas, rng: np.random.Generator, variant: int) -> None:
    """A blob, a box, a bar or a sheet."""
    if variant % 4 == 0:
        angles = np.linspace(0, 2 * np.pi, rng.integers(5, 10), endpoint=False)
        radii = rng.uniform(0.3, 0.8, (len(angles), 1))
        outline = curve(np.column_stack([np.cos(angles), np.sin(angles)]) * radii, closed=True)
    elif variant % 4 == 1:
        outline = ellipse((0, 0), rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.7), rng.uniform(0.1, 1))
    elif variant % 4 == 2:
        outline = ellipse((0, 0.5), rng.uniform(0.15, 0.4), 1.0, 0.3)
    else:
        outline = ellipse((0, 0.7), 1.5, 1.0, 0.1)
    cover = canvas.area(outline, blur=rng.uniform(0.003, 0.025))
    rim = 1 - rng.uniform(-0.2, 0.4) * (1 - relief(cover, 12))
    canvas.paint(cover, _filling(rng, canvas.size) * rim[..., None])


def draw_backdrop(canvas: Canvas, rng: np.random.Generator, variant: int) -> None:
    canvas.paint(np.ones((canvas.size, canvas.size), np.float32), _filling(rng, canvas.size))
    for _ in range(variant % 5):
        outline = ellipse(
            rng.uniform(-0.7, 0.7, 2), rng.uniform(0.08, 0.8), rng.uniform(0.08, 0.8), rng.uniform(0.2, 1.2)
        )
        canvas.paint(canvas.area(outline, blur=rng.uniform(0.003, 0.04)), _filling(rng, canvas.size))
