"""Hands, fingers up, on a canvas from -1 to 1. Placement gives them the face's skin colour."""

import numpy as np

from occaware.core.arrays import Array
from occaware.data.occlusion.textures import relief
from occaware.media.canvas import Canvas, curve, ellipse, noise

# Per style: the angle between fingers in radians, and how far each is stretched out.
HAND_STYLES = {
    "flat": (0.01, (1, 1, 1, 1)),
    "spread": (0.13, (1, 1, 1, 1)),
    "fist": (0.0, (0.3, 0.33, 0.32, 0.3)),
    "pointing": (0.02, (1, 0.33, 0.3, 0.3)),
    "cupped": (-0.02, (0.7, 0.72, 0.7, 0.68)),
}
_SKIN = np.array([0.78, 0.60, 0.51])
_FINGER_LENGTHS = (0.80, 0.88, 0.82, 0.64)


def draw_hand(canvas: Canvas, rng: np.random.Generator, variant: int) -> None:
    spread, stretches = list(HAND_STYLES.values())[variant % len(HAND_STYLES)]
    width, bend = rng.uniform(0.18, 0.215), rng.normal(0, 0.07)
    mottle = 1 + 0.03 * noise(rng, canvas.size, 14) + 0.02 * noise(rng, canvas.size, 70)
    skin = _SKIN * mottle[..., None] * (1 + 0.03 * noise(rng, canvas.size, 6)[..., None] * (1, 0, 0))
    thumb = [(-0.2, 0.55), (-0.42, 0.28), (rng.uniform(-0.7, -0.45), rng.uniform(-0.1, 0.1))]
    _paint_limb(canvas, rng, canvas.line(curve(thumb), width * 1.1), skin, 8)
    for finger, stretch in enumerate(stretches):
        base = np.array([(finger - 1.5) * width * 0.98, 0.03 * abs(finger - 1.2)])
        angle = (finger - 1.5) * spread + rng.normal(0, 0.015)
        reach = np.array([np.sin(angle), -np.cos(angle)]) * _FINGER_LENGTHS[finger] * stretch
        joints = np.array([base + (0, 0.15), base + reach / 2, base + reach + (bend, 0)])
        _paint_limb(canvas, rng, canvas.line(curve(joints), width), skin, 8)
        for offset in (-0.02, 0.02):
            wrinkle = joints[1] + np.array([(-0.05, offset), (0.05, offset)])
            canvas.paint(canvas.line(wrinkle, 0.012, 0.006) * rng.uniform(0.1, 0.5), _SKIN * 0.5)
        if stretch > 0.9:
            nail = ellipse(joints[2], 0.052, 0.07, 0.7)
            canvas.paint(canvas.area(nail) * 0.6, (0.88, 0.70, 0.66))
    side = 2.0 * width
    palm = [(-side, 0), (0, -0.06), (side, 0.04), (side, 0.45), (0.29, 0.8), (0.3, 1.2)]
    palm += [(-0.3, 1.2), (-0.29, 0.8), (-side, 0.45)]
    cover = canvas.area(curve(palm, closed=True))
    _paint_limb(canvas, rng, cover, skin, 16, fade=(canvas.coordinates()[1] * 6).clip(0, 1))
    for finger in range(4):
        tendon = np.array([((finger - 1.5) * width, 0.1), ((finger - 1.5) * 0.06, 0.65)])
        canvas.shade(1 + rng.uniform(-0.1, 0.15) * canvas.line(tendon, 0.04, 0.02))


def _paint_limb(
    canvas: Canvas,
    rng: np.random.Generator,
    cover: Array,
    skin: Array,
    roundness: float,
    fade: Array | float = 1.0,
) -> None:
    height = relief(cover, roundness)
    dark = rng.uniform(0.25, 0.5)
    light = 1 - dark + dark * height + rng.uniform(0, 0.8) * np.gradient(height, axis=1)
    canvas.paint(cover * fade, skin * light[..., None])
