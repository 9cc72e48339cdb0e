"""Face masks, drawn on the mean face in face units."""

import numpy as np

from occaware.core.arrays import Array
from occaware.data.occlusion.textures import any_colour, fabric, relief, skin_colour
from occaware.media.canvas import Canvas, curve, ellipse, mirrored, noise

MASK_STYLES = ("surgical", "cloth", "cup", "folded", "scarf")
_COMMON_COLOURS = [
    *[(0.95, 0.95, 0.96), (0.85, 0.85, 0.84), (0.62, 0.80, 0.93), (0.50, 0.72, 0.85)],
    *[(0.60, 0.82, 0.76), (0.07, 0.07, 0.08), (0.14, 0.15, 0.20), (0.92, 0.72, 0.76)],
]


def draw_mask(canvas: Canvas, rng: np.random.Generator, variant: int) -> None:
    style = MASK_STYLES[variant % len(MASK_STYLES)]
    colour = np.array(_COMMON_COLOURS[rng.integers(len(_COMMON_COLOURS))]) * rng.uniform(0.92, 1.04, 3)
    if rng.random() < (0.55 if style in ("cloth", "scarf") else 0.15):
        colour = any_colour(rng) if rng.random() < 0.75 else skin_colour(rng)
    top = rng.uniform(0.06, 0.28) if rng.random() < 0.92 else rng.uniform(0.45, 0.57)  # slipped
    half = _half_outline(rng, style, top)
    outline = curve(mirrored(half), closed=True) + rng.normal(0, 0.003, (len(mirrored(half)) * 4, 2))
    if style != "scarf":
        _draw_straps(canvas, rng, half, colour)
    cover = canvas.area(outline, blur=rng.uniform(0.003, 0.012))
    printed = rng.random() < (0.55 if style in ("cloth", "scarf") else 0.1)
    cloth = fabric(rng, canvas.size, colour, printed)
    light = _lighting(canvas, rng, cover, style, top)
    sheen = rng.uniform(0, 0.25) * (light - 0.9).clip(0)  # folds show on black cloth too
    canvas.paint(cover, cloth * light[..., None] + sheen[..., None])
    if rng.random() < 0.6:
        hem = (outline - (0, 0.7)) * rng.uniform(0.9, 0.98) + (0, 0.7)
        ink = np.ones(3) if rng.random() < 0.5 else colour * 0.6
        canvas.paint(canvas.line(hem, rng.uniform(0.01, 0.04)) * cover * rng.uniform(0.2, 0.8), ink)
    if style in ("cup", "folded"):
        _draw_fittings(canvas, rng, top, colour)


def _half_outline(rng: np.random.Generator, style: str, top: float) -> Array:
    width = rng.uniform(*{"cup": (0.55, 0.72), "scarf": (0.82, 0.95)}.get(style, (0.68, 0.86)))
    slope = rng.uniform(*{"surgical": (0.03, 0.2), "scarf": (0.0, 0.15)}.get(style, (0.15, 0.38)))
    chin = rng.uniform(1.45, 1.7) if style == "scarf" else rng.uniform(1.16, 1.4)
    side = min(top + slope, 0.62)
    points = [
        (0, top),
        (0.25 * width, top + (side - top) * rng.uniform(0.15, 0.5)),
        (0.6 * width, top + (side - top) * rng.uniform(0.6, 0.95)),
        (0.97 * width, side + 0.02),
        (width * rng.uniform(0.95, 1.02), side + 0.2),
        (width * rng.uniform(0.82, 0.95), 0.92),
        (width * rng.uniform(0.5, 0.7), chin - 0.13),
        (0, chin),
    ]
    return np.array(points)


def _draw_straps(canvas: Canvas, rng: np.random.Generator, half: Array, colour: Array) -> None:
    ink = (np.full(3, 0.92), colour, any_colour(rng))[rng.integers(3)]
    width = rng.uniform(0.012, 0.05)
    for start, end in ((half[3], (0.9, rng.uniform(0, 0.2))), (half[5], (0.86, 0.55))):
        for side in (-1, 1):
            canvas.paint(canvas.line(np.array([start, end]) * (side, 1), width), ink)


def _lighting(canvas: Canvas, rng: np.random.Generator, cover: Array, style: str, top: float) -> Array:
    """Shading of a bulge over the nose, with pleats, a seam and creases."""
    x, y = canvas.coordinates()
    height = 0.35 * np.exp(-((x / rng.uniform(0.2, 0.6)) ** 2) - ((y - 0.5) / rng.uniform(0.3, 0.6)) ** 2)
    height += rng.uniform(0, 0.02) * noise(rng, canvas.size, 7, int(rng.integers(6, 22)))
    if style in ("folded", "cloth"):
        height -= rng.uniform(0, 0.5) * np.abs(x - rng.normal(0, 0.03))
    down, across = np.gradient(height * canvas.size / 2)
    light = np.asarray(1 + rng.uniform(-0.3, 0.3) * across + rng.uniform(0, 0.35) * down)
    if style == "surgical" or rng.random() < 0.3:
        bow = (y - 0.7) * (1 + rng.uniform(0, 1.2) * x**2) + rng.uniform(-0.25, 0.15) * x**2
        pleat = (bow / rng.uniform(0.12, 0.3) + rng.random() + 0.06 * noise(rng, canvas.size, 5)) % 1
        light *= 1 - rng.uniform(0.08, 0.45) * (1 - pleat) ** rng.uniform(1, 5) * (y > top + 0.12)
    for _ in range(rng.integers(5)):
        crease = rng.normal((0, 0.75), 0.2) + rng.normal(0, (0.3, 0.08), (3, 2))
        line = canvas.line(curve(crease[crease[:, 0].argsort()]), 0.025, rng.uniform(0.006, 0.03))
        light *= 1 + rng.uniform(-0.5, 0.2) * line
    rim = 1 - rng.uniform(0, 0.4) * (1 - relief(cover, rng.uniform(4, 25)))
    return np.asarray((light * rim).clip(0.3, 1.25))


def _draw_fittings(canvas: Canvas, rng: np.random.Generator, top: float, colour: Array) -> None:
    if rng.random() < 0.5:
        clip = curve([(-0.22, top + 0.17), (0, top + 0.07), (0.22, top + 0.17)])
        canvas.paint(canvas.line(clip, 0.04), np.full(3, rng.uniform(0.3, 0.8)))
    if rng.random() < 0.4:
        centre, radius = (
            (float(rng.choice([-0.35, 0, 0.35])), rng.uniform(0.65, 0.85)),
            rng.uniform(0.1, 0.17),
        )
        valve = ellipse(centre, radius, radius, rng.uniform(0.4, 1))
        canvas.paint(canvas.area(valve + 0.015, blur=0.015) * 0.6, colour * 0.3)
        canvas.paint(canvas.area(valve), colour if rng.random() < 0.5 else any_colour(rng))
