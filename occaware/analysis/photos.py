"""The faces of still images. Several images share each batch, which a network runs much faster."""

from collections.abc import Sequence

import numpy as np

from occaware.faces.chip_model import MIN_CONFIDENCE, NEAR, ChipModel, Outputs, rows_of
from occaware.faces.locator import Locator, distinct, pooled
from occaware.facs import Array


def read_photos(model: ChipModel, locator: Locator, images: Sequence[Array]) -> list[Outputs]:
    """Per image, what `Tracker.update` gives for a first frame."""
    owners, found, spans = pooled(images, locator.find_in_each(images))
    if not len(found):
        return [{} for _ in images]
    outputs = model.settle(owners, found, NEAR)
    fitted = outputs["confidence"] >= MIN_CONFIDENCE
    poses = np.where(fitted[:, None], outputs["pose"], found)
    outputs |= {"pose": poses, "fitted": fitted}

    def faces(rows: slice) -> Outputs:
        kept = distinct(poses, rows.start + np.argsort(~fitted[rows], kind="stable"))
        kept.sort(key=lambda row: poses[row, 0].real)
        return rows_of(outputs, kept) | {"face_id": np.arange(len(kept))} if kept else {}

    return [faces(rows) for rows in spans]
