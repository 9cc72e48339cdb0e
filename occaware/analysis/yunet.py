"""Running the detector's export on one picture, at the size that it is given."""

from pathlib import Path

import numpy as np

from occaware.analysis.runtime import open_model
from occaware.core.alignment import CHIP_FACE
from occaware.core.arrays import Array
from occaware.media.opencv import cv2

STRIDES = (8, 16, 32)
# The pupils, nose tip and mouth corners of the mean face. The detector puts them where the face's
# alignment does, so they follow neither its expression nor its turn.
FIVE_POINTS = CHIP_FACE[[68, 69, 30, 48, 54]]
_SAME_BOX = 0.3  # intersection over union


class YuNetNetwork:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        self._session, _ = open_model(path, device, ["detector"])

    def __call__(self, image: Array, least_score: float) -> Array:
        """(n, 15) rows for an RGB image: x, y, width, height and five points in pixels, and the score."""
        rows = self._session.run(["finds"], {"images": padded(image)[None]})[0][0]
        return strongest(rows[rows[:, -1] >= least_score].astype(float))


def padded(image: Array) -> Array:
    """With black to the right and below, up to sides that the network takes."""
    below, right = (-side % STRIDES[-1] for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)


def strongest(rows: Array) -> Array:
    """The best of each group of rows whose boxes overlap."""
    kept = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, -1].tolist(), 0, _SAME_BOX)
    return rows.take(np.array(kept, int), 0)
