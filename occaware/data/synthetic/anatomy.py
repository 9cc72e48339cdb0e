"""A drawn person's shape, and how action units and head pose move it. All in face units."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from occaware.core.arrays import Array
from occaware.core.facs import POINTS
from occaware.core.landmarks import COUNT, MEAN_FACE, symmetric
from occaware.data.occlusion.textures import any_colour, skin_colour

# Points after the landmarks, which carry the skin: cheeks, smile lines, forehead and hairline.
_FLESH = np.array([(-0.45, 0.28), (-0.36, 0.55), (-0.2, -0.45), (-0.52, -0.42), (-0.68, -0.6), (-0.3, -0.88)])
CHEEK, SMILE_LINE, INNER_FOREHEAD, OUTER_FOREHEAD, TEMPLE, CROWN = range(COUNT, COUNT + len(_FLESH))
OTHER_SIDE = len(_FLESH)  # add to a flesh point to get its mirror image

# fmt: off
_LOWER_LIP = (57, 58, 59, 66, 67)
_PULLS: dict[str, dict[int, tuple[float, float]]] = {
    "AU01": {21: (0, -.13), 20: (0, -.09), 19: (0, -.03), INNER_FOREHEAD: (0, -.08)},
    "AU02": {17: (0, -.12), 18: (0, -.13), 19: (0, -.1), 20: (0, -.03), OUTER_FOREHEAD: (0, -.08)},
    "AU04": {21: (.06, .08), 20: (.04, .06), 19: (.02, .03), INNER_FOREHEAD: (.03, .04)},
    "AU05": {37: (0, -.045), 38: (0, -.045), 40: (0, .008), 41: (0, .008)},
    "AU06": {40: (0, -.028), 41: (0, -.032), CHEEK: (-.02, -.07), SMILE_LINE: (-.01, -.03)},
    "AU09": {31: (-.02, -.06), 32: (0, -.03), 28: (0, -.03), 29: (0, -.03), 21: (.01, .02),
             CHEEK: (.02, -.03), SMILE_LINE: (.01, -.06), 49: (0, -.03), 50: (0, -.03)},
    "AU12": {48: (-.09, -.1), 60: (-.09, -.095), 49: (-.04, -.03), 59: (-.04, -.025),
             SMILE_LINE: (-.07, -.08), CHEEK: (-.03, -.035), 31: (-.015, -.01)},
    "AU15": {48: (0, .08), 60: (0, .07), 59: (0, .02), SMILE_LINE: (0, .04), CHEEK: (0, .015)},
    "AU17": {**dict.fromkeys((51, 50, 61, 62), (0, -.03)), **dict.fromkeys(_LOWER_LIP, (0, -.04)),
             48: (0, .02), 60: (0, .02), 8: (0, -.035), 7: (0, -.03)},
    "AU20": {48: (-.12, .04), 60: (-.12, .04), 49: (-.06, .015), 59: (-.07, -.005), 57: (0, -.015),
             SMILE_LINE: (-.06, .03), CHEEK: (-.015, .01), 5: (-.02, .01)},
    "AU25": {**dict.fromkeys((49, 50, 51, 61, 62), (0, -.03)), **dict.fromkeys(_LOWER_LIP, (0, .045))},
    "AU26": {**dict.fromkeys((*_LOWER_LIP, 7, 8), (0, .13)), 6: (0, .1), 5: (.01, .06), 4: (.01, .03),
             48: (.015, .055), 60: (.015, .055), SMILE_LINE: (.015, .04), CHEEK: (.005, .015)},
}
# fmt: on


def _displacement(pull: dict[int, tuple[float, float]]) -> Array:
    flesh = np.array([pull.get(COUNT + i, (0, 0)) for i in range(len(_FLESH))])
    return np.vstack([symmetric({i: v for i, v in pull.items() if i < COUNT}), flesh, flesh * (-1, 1)])


_DISPLACEMENTS = {au: _displacement(pull) for au, pull in _PULLS.items()}


@dataclass(frozen=True)
class Person:
    shape: Array  # (points, 2), at rest and facing the camera
    skin: Array
    hair: Array
    iris: Array
    lips: Array
    brow_width: float
    beard: float
    seed: int


def random_person(rng: np.random.Generator) -> Person:
    shape = np.vstack([MEAN_FACE, _FLESH, _FLESH * (-1, 1)])
    shape[:17, 0] *= rng.uniform(0.93, 1.07) + rng.uniform(-0.08, 0.08) * shape[:17, 1]
    for part, spread, shift in (
        ("eye", 0.12, 0),
        ("brow", 0.1, 0.025),
        ("nose", 0.12, 0.015),
        ("mouth", 0.12, 0.025),
    ):
        stretch, move = 1 + rng.uniform(-spread, spread, 2), rng.uniform(-shift, shift)
        for points in (indices for name, indices in POINTS.items() if name.endswith(part)):
            centre = shape[points].mean(0)
            shape[points] = centre + (shape[points] - centre) * stretch + (0, move)
    shape[[37, 38, 43, 44], 1] -= 0.012
    shape[:, 1] *= rng.uniform(0.94, 1.06)
    skin = skin_colour(rng)
    return Person(
        shape=shape,
        skin=skin,
        hair=np.array([0.5, 0.38, 0.25]) * rng.uniform(0.05, 0.75) * skin.mean() + rng.uniform(0, 0.05),
        iris=0.3 * any_colour(rng) + (0.1, 0.06, 0.03),
        lips=skin * rng.uniform((0.8, 0.5, 0.55), (0.95, 0.72, 0.75)),
        brow_width=rng.uniform(0.035, 0.075),
        beard=rng.uniform(0.2, 0.7) * (rng.random() < 0.25),
        seed=int(rng.integers(2**31)),
    )


def express(person: Person, strengths: Mapping[str, float]) -> Array:
    """The person's points with each AU at a strength from 0 to about 1."""
    points = person.shape.copy()
    for au, strength in strengths.items():
        points += strength * _DISPLACEMENTS.get(au, 0)
    upper, lower = [37, 38, 43, 44], [41, 40, 47, 46]
    closure = min(1.0, 1.35 * strengths.get("AU43", 0))
    points[upper, 1] += closure * (points[lower, 1] - points[upper, 1] - 0.004)
    return points


def turn(points: Array, yaw: float, pitch: float, roll: float) -> Array:
    """The points seen with the head turned; angles are in radians."""
    x, y = points[:, 0], points[:, 1] - 0.4
    depth = 0.6 * np.sqrt((1 - (x / 0.84) ** 2 - (y / 1.6) ** 2).clip(0.02))
    depth[27:36] += (0.02, 0.09, 0.13, 0.22, 0.04, 0.08, 0.1, 0.08, 0.04)
    flat = x * np.cos(yaw) + depth * np.sin(yaw) + 1j * (y * np.cos(pitch) + depth * np.sin(pitch))
    flat = flat * np.exp(1j * roll)
    return np.column_stack([flat.real, flat.imag + 0.4])
