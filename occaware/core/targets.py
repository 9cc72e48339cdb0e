"""What a network is trained to give, and how each target changes when its picture does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from occaware.core.arrays import Array, ArrayBatch
from occaware.core.facs import au_name
from occaware.core.head_pose import ANGLES
from occaware.core.landmarks import MIRROR

MAX_INTENSITY = 5
HEAD_COLUMNS = [f"head_{angle}" for angle in ANGLES]
_LEFT_AND_RIGHT = {"AU51": "AU52", "AU55": "AU56", "AU61": "AU62"}  # head turn, head tilt, eyes turn
_MIRRORED_AU = _LEFT_AND_RIGHT | {right: left for left, right in _LEFT_AND_RIGHT.items()}


def intensity_column(au: str) -> str:
    return f"{au}_intensity"


def is_intensity(column: str) -> bool:
    au = au_name(column.rpartition("_")[0])
    return au is not None and column == intensity_column(au)


@dataclass(frozen=True, eq=False)
class Targets(ArrayBatch):
    """A data set's targets, apart from the landmarks that are stored with each chip. NaN is unknown."""

    aus: Array  # (n, AUs), 0 to 1
    intensities: Array  # (n, AUs), 0 to 5
    head_pose: Array  # (n, 3) yaw, pitch and roll, in degrees in the picture


@dataclass(frozen=True)
class Mirroring:
    """A mirror image's target is `values[:, order] * factors`. A factor of NaN makes it unknown."""

    order: Sequence[int]
    factors: Sequence[float] = (1.0,)  # along the last axis


def mirrorings(aus: Sequence[str]) -> dict[str, Mirroring]:
    """Each target's rule, by its name in a batch."""
    partners = [_MIRRORED_AU.get(au, au) for au in aus]
    per_au = Mirroring(
        [aus.index(partner) if partner in aus else 0 for partner in partners],
        [1.0 if partner in aus else math.nan for partner in partners],
    )
    return {
        "aus": per_au,
        "intensities": per_au,
        "head_pose": Mirroring((0, 1, 2), (-1.0, 1.0, -1.0)),
        "landmarks": Mirroring(MIRROR, (-1.0, 1.0)),
        "labelled": Mirroring(MIRROR),
        "visible": Mirroring(MIRROR),
    }


# Under reframing, landmarks move with their pixels, and are hidden past the frame's edge. AUs and
# intensities stay. Head pose gains this much for each degree that the face is turned clockwise:
HEAD_POSE_PER_DEGREE = (0.0, 0.0, 1.0)
