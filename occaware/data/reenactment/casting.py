"""Which faces can be re-enacted."""

import numpy as np
import pandas as pd

from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.facs import au_name, parts_needed
from occaware.core.head_pose import angle_from_camera, head_pose_from_landmarks
from occaware.data.reenactment.expressions import LOWER_AUS

OPEN_MOUTH = 0.14  # the `openness` from which a mouth shows enough teeth to lend them
_MAX_DEGREES_FROM_CAMERA = 35
_MIN_CHIP_PIXELS = 80  # in a smaller face, drawn wrinkles would be sharper than the rest
_FIRST_HEAD_OR_EYE_MOVEMENT = 51


def _is_upper(au: str) -> bool:
    return int(au[2:]) not in LOWER_AUS and parts_needed(au)[0].endswith(("eye", "brow"))


def halves_at_rest(table: pd.DataFrame) -> Array:
    """(n, 2): whether each face's upper and lower half has 0 for every AU that the data set labels there."""
    aus = [
        name
        for name in table.columns
        if au_name(name) and int(name[2:]) < _FIRST_HEAD_OR_EYE_MOVEMENT and table[name].notna().any()
    ]
    halves = ([au for au in aus if _is_upper(au) == upper] for upper in (True, False))
    return np.column_stack([(table[half] == 0).all(axis=1) for half in halves])


def is_clear_view(record: Array) -> bool:
    """Of one prepared face: large, nearly frontal, and with nothing known to hide its features."""
    return bool(
        2 * Alignment(record["pose"]).scale >= _MIN_CHIP_PIXELS
        and angle_from_camera(head_pose_from_landmarks(record["landmarks"])) <= _MAX_DEGREES_FROM_CAMERA
        and (record["visible"][17:] == 1).mean() > 0.9
    )
