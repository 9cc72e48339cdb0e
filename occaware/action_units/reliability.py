"""How much of the evidence for each AU could be seen."""

from typing import Any

import numpy as np

from occaware.faces.landmarks import eye_distance, part_means, yaw_degrees
from occaware.facs import Array, parts_needed

MIN_RELIABILITY = 0.6  # below this, `_present` is left empty
_EYE_DISTANCE_PIXELS = (12, 26)  # from useless to enough
_YAW_DEGREES = (33, 48)  # from enough to useless; landmarks understate a strong turn
_CONFIDENCE = (0.75, 0.99)


def evidence(visibility: Array, header: dict[str, Any]) -> Array:
    """(n, 70) landmark visibility to (n, AUs), for the model that a checkpoint header describes."""
    design = header["architecture"]
    gated_by_eye = design["gate"] != "none" and not (design["spatial_gates"] or design["context"])
    by_parts: dict[tuple[str, ...], Array] = {}
    for parts in {parts_needed(au) for au in header["aus"]}:
        seen = part_means(visibility, parts)
        if gated_by_eye:  # a brow lies in the eye's crop, and goes when the eye's gate shuts
            seen = np.minimum(seen, part_means(visibility, tuple(p.replace("brow", "eye") for p in parts)))
        by_parts[parts] = seen.max(-1)
    return np.stack([by_parts[parts_needed(au)] for au in header["aus"]], -1)


def view_quality(points: Array, confidence: Array) -> Array:
    """(n, 70, 2) landmarks in pixels to (n,): 0 for a tiny face or a profile, 1 for a good view."""
    size = np.interp(eye_distance(points), _EYE_DISTANCE_PIXELS, (0, 1))
    turn = np.interp(yaw_degrees(points), _YAW_DEGREES, (1, 0))
    return np.asarray(size * turn * np.interp(confidence, _CONFIDENCE, (0, 1)))
