"""The faces that get a row in the table."""

from dataclasses import dataclass

import numpy as np

from occaware.core.alignment import CHIP_FACE, Alignment
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.faces import Faces
from occaware.core.landmarks import bounding_box


@dataclass(frozen=True, eq=False)
class FoundFaces(ArrayBatch):
    ids: Array  # (n,), within one input
    faces: Faces
    fitted: Array  # (n,) whether its landmarks are trusted; if not, only the detector saw it
    places: Alignment  # by its landmarks if fitted, else by the detector

    @property
    def boxes(self) -> Array:
        """(n, 4) x, y, width and height in pixels, from brows to chin."""
        guessed = self.places.to_image(CHIP_FACE)
        return bounding_box(np.where(self.fitted[:, None, None], self.faces.landmarks, guessed))
