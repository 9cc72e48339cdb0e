"""Combinations of AUs that faces really make, and their labels.

An expression maps each action to its strength, about 0.25 for a trace to 1.25 for the most that
a face can do. Actions are AU numbers; some move the face and have no label of their own.
"""

import numpy as np

type Expression = dict[int, float]

UPPER_AUS = (1, 2, 4, 5, 7, 43)
LOWER_AUS = (6, 9, 10, 12, 14, 15, 17, 20, 23, 24, 25, 26)  # with AU06 and AU09, which move the mouth
AUS = tuple(sorted(UPPER_AUS + LOWER_AUS))
LOWER_LIP_DOWN, PUCKER, FUNNEL, LIP_BITE, LID_DROOP, EYES_DOWN = 16, 18, 22, 32, 41, 64
INTENSITY_PER_STRENGTH = 4.0
_CLEARLY_PRESENT = 0.4

# `a+b?` is a, with b half of the time. A repeated entry is drawn more often.
_UPPER = (
    "0 0 0 0 1 1+2 1+2 1+2+5 1+2+5 2 4 4 4+7 4+7 4+5+7? 1+4 1+4+7? 1+2+4+5? 1+4+5 5 7 43 43+4? 43+1+2? "
    "64 64 64+4? 41"
)
_LOWER = (
    "0 0 0 0 17 17 15+17 15+17 15+17? 17+23+24 17+23+24 17+24 17?+23?+24 23+17? 14 14+17? 20 "
    "20+25+16? 20+25+16 20+25+10? 20+25+10?+16 "
    "20+25+26+10? 9+17 9+17 9+17? 9+25+10? 10+25+16? 10+17? 12 12 6+12 12+25 6+12+25+26? 6 25 25+26 25+26 26"
)
_SPEECH = "25 25 25+26 25+26 25+16 18+25? 18+25+26 22+25+26? 32+25 24"
_WHOLE_FACE = (
    "4+7+17+23+24 4+5?+7?+17+23?+24+18? 4+7+9+17+6? 4+7?+9+17+6? 4+7+9+25?+10? 1+4+15+17 1+4?+15?+17 "
    "1+4+5?+20+25+16? 1+2+4?+5+20+25+16? 1?+4+7+20+25+10? 1+2+5+25+26 1+2+5?+25+26 6+12+25+7? "
    "4+6+7+9?+10+20?+25+26 1?+4+6+7+15?+20+25+26?+43? 1+4+6+7+15+17"  # screams and crying
)
_SHARE_WHOLE_FACE, _SHARE_SPEECH, _SHARE_BLANK, _SHARE_FAINT = 0.33, 0.12, 0.08, 0.12


def _draw_actions(combinations: str, rng: np.random.Generator) -> set[int]:
    terms = rng.choice(combinations.split()).split("+")
    return {int(term.rstrip("?")) for term in terms if not term.endswith("?") or rng.random() < 0.5} - {0}


def draw_expression(rng: np.random.Generator, upper: bool, lower: bool) -> Expression:
    """`upper` and `lower` say which halves of the face are at rest, and so may be moved."""
    if rng.random() < _SHARE_BLANK:  # edited like the others, so that an edit is no sign of an AU
        return {}
    if upper and lower and rng.random() < _SHARE_WHOLE_FACE:
        actions = _draw_actions(_WHOLE_FACE, rng)
    else:
        actions = _draw_actions(_UPPER, rng) if upper else set()
        if lower:
            actions |= _draw_actions(_SPEECH if rng.random() < _SHARE_SPEECH else _LOWER, rng)
    if 9 in actions:  # it pulls the brows down and narrows the eyes
        actions -= {1, 2, 5}
        actions |= {au for au in (4, 7) if upper and rng.random() < 0.7}
    if 26 in actions:
        actions.add(25)
    return {
        action: rng.uniform(0.2, 0.45)
        if action != 43 and rng.random() < _SHARE_FAINT
        else rng.uniform(0.45, 1.25)
        for action in sorted(actions)
    }


def labels_of(expression: Expression, aus: tuple[int, ...]) -> dict[str, float]:
    """Manifest columns. A faint AU has its intensity, and is neither present nor absent."""
    labels = {}
    for au in aus:
        strength = expression.get(au, 0.0)
        if au == 43 and strength:
            strength = 1.25  # the eyes are shut or they are not
        labels[f"AU{au:02d}"] = np.nan if 0 < strength < _CLEARLY_PRESENT else float(strength > 0)
        labels[f"AU{au:02d}_intensity"] = INTENSITY_PER_STRENGTH * strength
    if 7 in aus and 7 not in expression and {6, 9, 43} & expression.keys():  # each narrows the eyes too
        labels["AU07"] = labels["AU07_intensity"] = np.nan
    return labels
