"""From an expression to the movement of each vertex. No two faces make an AU in quite the same way."""

from collections import defaultdict

import numpy as np

from occaware.core.arrays import Array
from occaware.data.reenactment.expressions import (
    EYES_DOWN,
    FUNNEL,
    LID_DROOP,
    LIP_BITE,
    LOWER_LIP_DOWN,
    PUCKER,
    Expression,
)
from occaware.data.reenactment.face_model import FaceModel

# Per action: its blendshapes, each with the range of its weight at strength 1.
_MIXES: dict[int, dict[str, tuple[float, float]]] = {
    1: {"browInnerUp": (0.6, 1.0), "browInnerOnly": (0.1, 0.6)},
    2: {"browOuterUp": (0.75, 1.05)},
    4: {"browDown": (0.7, 1.25), "browSqueeze": (0.2, 0.7), "browInnerOnly": (-0.6, 0)},
    5: {"eyeWide": (0.7, 1.0)},
    6: {"cheekSquint": (0.3, 0.7), "cheekRaiser": (0.3, 0.7)},
    7: {"eyeSquint": (0.7, 1.1), "eyeBlink": (0.05, 0.2)},
    9: {"noseWrinkle": (0.7, 1.1), "cheekSquint": (0.1, 0.5), "mouthWidth": (-0.05, 0.3)},
    10: {"mouthUpperUp": (0.45, 0.7)},
    12: {"mouthSmile": (0.65, 0.85)},
    14: {"mouthDimple": (0.5, 0.9), "mouthWidth": (0.15, 0.35), "lipFullness": (-0.25, -0.05)},
    15: {"mouthFrown": (0.9, 1.3), "mouthWidth": (-0.3, 0.05)},
    LOWER_LIP_DOWN: {"mouthLowerDown": (0.3, 0.6)},
    17: {
        "chinRaise": (0.5, 0.9),
        "mouthShrugUpper": (0.3, 0.9),
        "mouthFrown": (-0.1, 0.35),
        "mouthWidth": (-0.15, 0.2),
    },
    PUCKER: {"mouthPucker": (0.4, 0.8)},
    20: {"mouthStretch": (0.6, 1.1), "mouthFrown": (-0.75, 0.15), "lipFullness": (-0.3, 0)},
    FUNNEL: {"mouthFunnel": (0.2, 0.5)},
    23: {"lipFullness": (-0.4, -0.15), "mouthWidth": (-0.45, 0), "mouthPucker": (0, 0.15)},
    24: {"mouthPress": (0.1, 0.5), "lipFullness": (-0.45, -0.15), "mouthFrown": (0, 0.3)},
    26: {"jawOpen": (0.65, 0.95), "mouthWidth": (-0.3, 0.15), "lowerCornersOut": (0.1, 0.7)},
    LIP_BITE: {"mouthRollLower": (0.2, 0.4), "mouthUpperUp": (0.1, 0.25)},
}
# With AU01, the brows are drawn together more than down.
_AU04_WITH_AU01 = {"browDown": (0.1, 0.55), "browSqueeze": (0.6, 1.1), "browInnerOnly": (0.1, 0.6)}
_AU26_WITH_AU20 = {"jawOpen": (0.3, 0.55)}
_AU20_WITH_AU25 = _MIXES[20] | {"lowerCornersOut": (0.1, 0.9)}
# Standard deviations of the change of identity that every picture gets.
_LOOKS = {"browHeight": 0.12, "browSlant": 0.08, "lipFullness": 0.1, "mouthWidth": 0.1, "mouthFrown": 0.1}
_IDENTITY_CHANGE = 0.25
_UPPER_LID, _LOWER_LID = [37, 38, 43, 44], [41, 40, 47, 46]
_UPPER_LIP, _LOWER_LIP = 62, 66


def _weights(expression: Expression, rng: np.random.Generator) -> dict[str, float]:
    mixes = _MIXES | {4: _AU04_WITH_AU01} if 1 in expression else dict(_MIXES)
    if 20 in expression and 25 in expression:
        mixes |= {20: _AU20_WITH_AU25, 26: _AU26_WITH_AU20}
    weights: dict[str, float] = defaultdict(float)
    for action, strength in expression.items():
        for shape, (low, high) in mixes.get(action, {}).items():
            weights[shape] += strength * rng.uniform(low, high)
    for shape, deviation in _LOOKS.items():
        weights[shape] += rng.normal(0, deviation)
    weights["lipFullness"] = max(weights["lipFullness"], -0.6)
    return weights


def _lip_gap(expression: Expression, natural: float, rng: np.random.Generator) -> float:
    """Centimetres that the lips should part by, given what the other actions leave between them."""
    if 25 not in expression:
        return 0.0 if natural > 0 else max(natural, -0.08)
    least = 0.15 + 0.55 * expression[25]
    return max(natural, least + rng.uniform(0.1, 0.8) * (20 in expression))


def movement(model: FaceModel, expression: Expression, eye_opening: float, rng: np.random.Generator) -> Array:
    """(vertices, 3) centimetres, for a face whose lids are `eye_opening` centimetres apart."""
    moved = np.tensordot(
        rng.normal(0, _IDENTITY_CHANGE, len(model.identities)).astype("f"), model.identities, 1
    )
    side = np.tanh(model.neutral[:, :1] / 2)
    actions = np.zeros_like(moved)
    for shape, weight in _weights(expression, rng).items():
        actions += model.shapes[shape] * (weight * (1 + rng.normal(0, 0.1) * side))
    points = model.landmarks

    def gap(shift: Array, upper: list[int] | int, lower: list[int] | int) -> float:
        return float(np.mean(shift[points[upper], 1] - shift[points[lower], 1]))

    def close(shape: str, centimetres: float, upper: list[int] | int, lower: list[int] | int) -> Array:
        return model.shapes[shape] * np.float32(-centimetres / gap(model.shapes[shape], upper, lower))

    # The lids: narrow eyes must stay open unless AU43 shuts them, and wide ones must then shut.
    opening = eye_opening + gap(actions + moved, _UPPER_LID, _LOWER_LID)
    if 43 in expression:
        actions += close("eyeBlink", opening + rng.uniform(0, 0.12), _UPPER_LID, _LOWER_LID)
    elif EYES_DOWN in expression:
        actions += close("eyeLookDown", opening * rng.uniform(0.2, 0.5), _UPPER_LID, _LOWER_LID)
    elif LID_DROOP in expression:  # or half of a blink
        actions += close("eyeBlink", opening * rng.uniform(0.2, 0.5), _UPPER_LID, _LOWER_LID)
    elif opening < 0.35 * eye_opening:
        actions += close("eyeBlink", opening - 0.35 * eye_opening, _UPPER_LID, _LOWER_LID)

    natural = gap(actions, _UPPER_LIP, _LOWER_LIP)
    excess = natural - _lip_gap(expression, natural, rng)
    if 25 not in expression and {9, 10} & expression.keys() and 17 in expression:
        excess -= rng.uniform(0, 0.12)  # raised lips often leave a dark line
    if excess < 0 and 25 in expression:
        shares = rng.dirichlet((1.5, 3, 1.5))
        for shape, share in zip(("jawOpen", "mouthLowerDown", "upperLipDown"), shares, strict=True):
            actions += close(shape, excess * share, _UPPER_LIP, _LOWER_LIP)
    else:  # raising the lower lip to close a gap would be AU17
        actions += close("lowerLipUp" if 17 in expression else "upperLipDown", excess, _UPPER_LIP, _LOWER_LIP)
    return np.asarray(moved + actions, np.float32)
