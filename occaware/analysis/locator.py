"""Finding the faces of an image: a detector, checked and refined by the shipped face part model."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import accumulate, pairwise

import numpy as np

from occaware.analysis.chip_model import NEAR, SETTLED, ChipModel
from occaware.analysis.detection import LIKELY, SURE, Detections, create_detector
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.core.faces import Faces
from occaware.media.storage import WEIGHTS

SAME_FACE = 0.55  # distance between chip centres, in chip units, under which two finds are one face
_SHARP_POINTS, _SHARP_SIGMA = 15, 0.019  # a covered face has this many sure points; a face-like print has not
_RIVAL_SIZE = 0.7  # a second face this large could be the one that is meant

Search = Callable[[Alignment], Alignment]  # from the known faces to the others


def same_face(a: Alignment, b: Alignment) -> Array:
    """Whether alignments, which broadcast, lie on one face."""
    return np.asarray(a.centre_distance(b) < SAME_FACE * np.maximum(a.scale, b.scale))


def distinct(alignments: Alignment, order: Array) -> list[int]:
    """Indices, taken in this order, of alignments that do not repeat an earlier one."""
    if len(order) < 2:
        return [int(index) for index in order]
    repeats = same_face(alignments[order, None], alignments[None, order])
    kept: list[int] = []
    for place, row in enumerate(repeats.tolist()):
        if not any(row[earlier] for earlier in kept):
            kept.append(place)
    return [int(order[place]) for place in kept]


def pooled(
    images: Sequence[Array], per_image: Sequence[Alignment]
) -> tuple[list[Array], Alignment, list[slice]]:
    """The faces of several images as one batch: each face's image, the batch, and each image's rows."""
    owners = [image for image, some in zip(images, per_image, strict=True) for _ in range(len(some))]
    bounds = pairwise(accumulate(map(len, per_image), initial=0))
    return owners, Alignment.concatenate(per_image), [slice(*pair) for pair in bounds]


class Locator:
    """Threads may share one."""

    def __init__(self, detector: str, pool: Executor | None = None) -> None:
        self._detector, self._pool = create_detector(detector), pool
        self.model = ChipModel(WEIGHTS / "face_parts.onnx", pool)

    def main_face(self, image: Array, rough: Alignment | None = None) -> Faces:
        """The face at this rough place, or the image's one prominent face. Its fields have no batch axis."""
        if rough is None:
            found = self.find_in_each([image])[0]
            if not len(found):
                raise MediaError("no face found")
            if (found.scale > _RIVAL_SIZE * found.scale.max()).sum() > 1:
                raise MediaError("several faces of like size")
            rough = found[found.scale.argmax()]
        face = self.model.settle([image], rough[None])[0]
        if not face.fitted:
            raise MediaError("no face found that landmarks fit")
        return face

    def search(self, image: Array) -> Search:
        """Starts the detector, in the pool if there is one."""
        started = self._pool.submit(self._detector, image) if self._pool else None

        def newcomers(known: Alignment) -> Alignment:
            found = started.result() if started else self._detector(image)
            new = ~same_face(found.alignments[:, None], known[None]).any(1)
            new &= not (len(known) and self._detector.single_face)
            return self._confirm([image], [Detections(found.alignments[new], found.scores[new])])[0]

        return newcomers

    def find_in_each(self, images: Sequence[Array]) -> list[Alignment]:
        """Where each image's faces are."""
        return self._confirm(images, [self._detector(image) for image in images])

    def _confirm(self, images: Sequence[Array], found: list[Detections]) -> list[Alignment]:
        owners, rough, spans = pooled(images, [some.alignments for some in found])
        if not len(rough):
            return [rough] * len(images)
        scores = np.concatenate([some.scores for some in found])
        # A sure face needs no close check. Without one pass, its AUs would depend on the detector's box.
        unchecked = (scores >= SURE) & (not self._detector.single_face)
        faces = self.model.settle(owners, rough, np.where(unchecked, NEAR, SETTLED))
        fitted = faces.fitted
        alignments = Alignment.where(fitted, faces.alignment, rough)
        sigma = np.sort(faces.sigma) / alignments.scale[:, None]
        sharp = sigma[:, :_SHARP_POINTS].mean(1) < _SHARP_SIGMA
        is_face = (scores >= SURE) | fitted & ((scores >= LIKELY) | sharp)
        blur = sigma.mean(1)
        limit = 1 if self._detector.single_face else None

        def of_image(rows: slice) -> Alignment:
            best_first = rows.start + np.lexsort((blur[rows], ~fitted[rows]))
            return alignments[distinct(alignments, best_first[is_face[best_first]])[:limit]]

        return [of_image(rows) for rows in spans]
