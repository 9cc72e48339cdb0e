"""Finding the faces of an image: a detector proposes them, and a shipped model checks and places them."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import accumulate, pairwise

import numpy as np

from occaware.analysis.chip_model import NEAR, ChipModel
from occaware.analysis.detection import Detections, create_detector
from occaware.analysis.found import FoundFaces
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.core.faces import Faces
from occaware.media.storage import WEIGHTS

SAME_FACE = 0.55  # distance between chip centres, in chip units, under which two finds are one face
_MAX_LOG_ODDS, _SCORE_PER_LOG_ODDS = 7.0, 0.027  # of the checking model's confidence
# At a few pixels, much looks like a face.
_TINY_CHIP, _TINY_PENALTY = (18, 32), (0.3, 0.0)  # pixels, and score
# A large face has some sharp landmarks even when it is covered. A face-like print fits, but has none.
_LARGE_CHIP, _SHARP_POINTS = 80, 15
_SHARP_SIGMA, _MOST_SUPPORT = (0.015, 0.03), (0.2, -0.08)  # chip units, and score
# A video gives a false find many chances, and its track would last. A true face gets as many.
_ENOUGH_IN_PHOTO, _ENOUGH_IN_VIDEO = 0.52, 0.65
_RIVAL_SIZE = 0.7  # a second face this large could be the one that is meant

Search = Callable[[Alignment], FoundFaces | None]  # from the known faces to the others


def same_face(a: Alignment, b: Alignment) -> Array:
    """Whether alignments, which broadcast, lie on one face."""
    return np.asarray(a.centre_distance(b) < SAME_FACE * np.maximum(a.scale, b.scale))


def distinct(alignments: Alignment, order: Array) -> Array:
    """Indices, taken in this order, of alignments that do not repeat an earlier one."""
    if len(order) < 2:
        return order
    repeats = same_face(alignments[order, None], alignments[None, order])
    if repeats.sum() == len(order):
        return order
    kept: list[int] = []
    for place, row in enumerate(repeats.tolist()):
        if not any(row[earlier] for earlier in kept):
            kept.append(place)
    return order[kept]


class Locator:
    """Threads may share one."""

    def __init__(
        self,
        detector: str,
        checker: ChipModel | None = None,
        reader: ChipModel | None = None,
        pool: Executor | None = None,
        device: str = "cpu",
    ) -> None:
        """`checker` is the face part model unless given. A `reader` then reads the faces that pass."""
        self._detector, self._reader, self._pool = create_detector(detector, device), reader, pool
        self.model = checker or ChipModel(WEIGHTS / "face_parts.onnx", pool, device)

    def main_face(self, image: Array, rough: Alignment | None = None) -> Faces:
        """The face at this rough place, or the image's one prominent face. Its fields have no batch axis."""
        if rough is None:
            if not (found := self.find_in_each([image])[0]):
                raise MediaError("no face found")
            scales = found.places.scale
            if (scales > _RIVAL_SIZE * scales.max()).sum() > 1:
                raise MediaError("several faces of like size")
            rough = found.places[scales.argmax()]
        face = self.model.settle([image], rough[None])[0]
        if not face.fitted:
            raise MediaError("no face found that landmarks fit")
        return face

    def search(self, image: Array) -> Search:
        """Starts the detector, in the pool if there is one."""
        started = self._pool.submit(self._detector, image) if self._pool else None

        def newcomers(known: Alignment) -> FoundFaces | None:
            def unknown(places: Alignment) -> Array:
                return np.asarray(~same_face(places[:, None], known).any(1))

            if len(known) and self._detector.single_face:
                return None
            detections = started.result() if started else self._detector(image)
            (found,) = self._confirm([image], [detections[unknown(detections.alignments)]], _ENOUGH_IN_VIDEO)
            return found and found[unknown(found.places)]

        return newcomers

    def find_in_each(self, images: Sequence[Array]) -> list[FoundFaces | None]:
        """Each image's faces, from left to right. The images share batches, which a model runs faster."""
        return self._confirm(images, [self._detector(image) for image in images], _ENOUGH_IN_PHOTO)

    def _confirm(
        self, images: Sequence[Array], per_image: list[Detections], enough: float
    ) -> list[FoundFaces | None]:
        owners = [image for image, some in zip(images, per_image, strict=True) for _ in range(len(some))]
        if not owners:
            return [None] * len(images)
        detections = Detections.concatenate(per_image)
        # Closely: with less, a photo's AUs would depend on how it is framed.
        faces = self.model.settle(owners, detections.alignments)
        places = Alignment.where(faces.fitted, faces.alignment, detections.alignments)
        passed = np.flatnonzero(_evidence(detections, faces) > enough)
        blur = faces.sigma.mean(1) / places.scale
        best_first = passed[np.lexsort((blur[passed], ~faces.fitted[passed]))]
        limit = 1 if self._detector.single_face else None
        kept = []
        for first, end in pairwise(accumulate(map(len, per_image), initial=0)):
            rows = distinct(places, best_first[(best_first >= first) & (best_first < end)])[:limit]
            kept.append(rows[places[rows].centre[:, 0].argsort(kind="stable")])
        rows = np.concatenate(kept)
        faces, places = faces[rows], places[rows]
        if self._reader and len(rows):
            faces = self._reader.settle([owners[row] for row in rows], places, NEAR)
            places = Alignment.where(faces.fitted, faces.alignment, places)
        found = FoundFaces(
            np.concatenate([np.arange(len(some)) for some in kept]), faces, faces.fitted, places
        )
        return [found[a:b] if b > a else None for a, b in pairwise(accumulate(map(len, kept), initial=0))]


def _evidence(detections: Detections, faces: Faces) -> Array:
    """(n,) scores, from what the detector and the checking model say of the same finds.

    A good score needs no landmarks, which do not fit a profile. A poor one needs a sure fit.
    """
    doubt = 1 / (1 + np.exp(_MAX_LOG_ODDS))
    confidence = faces.confidence.clip(doubt, 1 - doubt)
    support = _SCORE_PER_LOG_ODDS * np.log(confidence / (1 - confidence))
    sides = 2 * detections.alignments.scale
    sigma = np.sort(faces.sigma)[:, :_SHARP_POINTS].mean(1) / faces.alignment.scale
    most = np.where(sides > _LARGE_CHIP, np.interp(sigma, _SHARP_SIGMA, _MOST_SUPPORT), np.inf)
    penalty = np.interp(sides, _TINY_CHIP, _TINY_PENALTY)
    return np.asarray(detections.scores + np.minimum(support, most) - penalty)
