"""The faces of still images. Several images share each batch, which a network runs much faster."""

from collections.abc import Sequence

import numpy as np

from occaware.analysis.chip_model import NEAR, ChipModel
from occaware.analysis.found import FoundFaces
from occaware.analysis.locator import Locator, distinct, pooled
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array


def read_photos(model: ChipModel, locator: Locator, images: Sequence[Array]) -> list[FoundFaces | None]:
    """Per image, what `Tracker.update` gives for a first frame."""
    owners, located, spans = pooled(images, locator.find_in_each(images))
    if not len(located):
        return [None] * len(images)
    faces = model.settle(owners, located, NEAR)
    fitted = faces.fitted
    places = Alignment.where(fitted, faces.alignment, located)
    x = places.centre[:, 0]

    def of_image(rows: slice) -> FoundFaces | None:
        kept = distinct(places, rows.start + np.argsort(~fitted[rows], kind="stable"))
        kept.sort(key=lambda row: x[row])
        return FoundFaces(np.arange(len(kept)), faces[kept], fitted[kept], places[kept]) if kept else None

    return [of_image(rows) for rows in spans]
