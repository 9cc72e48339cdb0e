"""Where the part crops lie on a levelled face. Plain arrays, so overlays need no torch."""

import numpy as np

from occaware.core.facs import PARTS, POINTS
from occaware.core.landmarks import COUNT, MEAN_FACE, STABLE

# Pixels, as (height, width). The four parts' are published.
CROP_SIZES = {
    "left_eye": (57, 75),
    "right_eye": (57, 75),
    "nose": (78, 50),
    "mouth": (85, 85),
    "context": (96, 96),
}
CROPS = (*PARTS, "context")

# Per crop: the landmarks it is centred on, how far below them, and its height, in face units.
# Eye crops hold the brow with its inner end, and the mouth crop the chin.
_LAYOUT = {
    "left_eye": (POINTS["left_eye"], -0.13, 0.66),
    "right_eye": (POINTS["right_eye"], -0.13, 0.66),
    "nose": (POINTS["nose"], -0.08, 0.8),
    "mouth": (POINTS["mouth"], 0.12, 0.98),
    "context": ([27, 28, 29, 30, 33, 36, 39, 42, 45], 0.17, 1.7),
}
CENTRE_WEIGHTS = np.array([np.isin(range(COUNT), _LAYOUT[c][0]) / len(_LAYOUT[c][0]) for c in CROPS])
CENTRE_SHIFTS = np.array([(0, _LAYOUT[c][1]) for c in CROPS])
HALF_SIZES = np.array([np.array(CROP_SIZES[c][::-1]) / CROP_SIZES[c][0] * _LAYOUT[c][2] / 2 for c in CROPS])

# The size of a face unit is linear in the landmarks: their least-squares scale against the mean face.
_SPREAD = np.where(np.isin(range(COUNT), STABLE)[:, None], MEAN_FACE - MEAN_FACE[STABLE].mean(0), 0)
UNIT_WEIGHTS = _SPREAD / (_SPREAD**2).sum()
