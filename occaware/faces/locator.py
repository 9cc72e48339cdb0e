"""Finding the faces of an image: a detector, checked and refined by the shipped face part model."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import accumulate, pairwise

import numpy as np

from occaware.errors import MediaError
from occaware.faces.chip_model import MIN_CONFIDENCE, NEAR, SETTLED, ChipModel, Outputs, rows_of
from occaware.faces.detection import LIKELY, SURE, Detections, create_detector
from occaware.facs import Array
from occaware.storage import WEIGHTS

SAME_FACE = 0.55  # distance between chip centres, in half chips, under which two finds are one face
_SHARP_POINTS, _SHARP_SIGMA = 15, 0.019  # a covered face has this many sure points; a face-like print has not
_RIVAL_SIZE = 0.7  # a second face this large could be the one that is meant

Search = Callable[[Array], Array]  # from the poses of known faces to those of the others


def same_face(a: Array, b: Array) -> Array:
    """Whether poses, which broadcast, lie on one face."""
    size = np.maximum(np.abs(a[..., 1]), np.abs(b[..., 1]))
    return np.asarray(np.abs(a[..., 0] - b[..., 0]) < SAME_FACE * size)


def distinct(poses: Array, order: Array) -> list[int]:
    """Indices, taken in this order, of poses that do not repeat an earlier one."""
    if len(order) < 2:
        return [int(index) for index in order]
    repeats = same_face(poses[order, None], poses[None, order])
    kept: list[int] = []
    for place, row in enumerate(repeats.tolist()):
        if not any(row[earlier] for earlier in kept):
            kept.append(place)
    return [int(order[place]) for place in kept]


def pooled(images: Sequence[Array], poses: Sequence[Array]) -> tuple[list[Array], Array, list[slice]]:
    """The poses of several images as one batch: each pose's image, the poses, and each image's rows."""
    owners = [image for image, some in zip(images, poses, strict=True) for _ in some]
    bounds = pairwise(accumulate(map(len, poses), initial=0))
    return owners, np.concatenate(poses), [slice(*pair) for pair in bounds]


class Locator:
    """Threads may share one."""

    def __init__(self, detector: str, pool: Executor | None = None) -> None:
        self._detector, self._pool = create_detector(detector), pool
        self.model = ChipModel(WEIGHTS / "face_parts.onnx", pool)

    def main_face(self, image: Array, pose: Array | None = None) -> Outputs:
        """The outputs for the face at this rough pose, or for the image's one prominent face."""
        if pose is None:
            poses = self.find_in_each([image])[0]
            if not len(poses):
                raise MediaError("no face found")
            sizes = np.abs(poses[:, 1])
            if (sizes > _RIVAL_SIZE * sizes.max()).sum() > 1:
                raise MediaError("several faces of like size")
            pose = poses[sizes.argmax()]
        found = rows_of(self.model.settle([image], np.asarray(pose)[None]), 0)
        if found["confidence"] < MIN_CONFIDENCE:
            raise MediaError("no face found that landmarks fit")
        return found

    def search(self, image: Array) -> Search:
        """Starts the detector, in the pool if there is one."""
        started = self._pool.submit(self._detector, image) if self._pool else None

        def newcomers(known: Array) -> Array:
            found = started.result() if started else self._detector(image)
            new = ~same_face(found.poses[:, None], known[None]).any(1)
            new &= not (len(known) and self._detector.single_face)
            return self._confirm([image], [Detections(found.poses[new], found.scores[new])])[0]

        return newcomers

    def find_in_each(self, images: Sequence[Array]) -> list[Array]:
        """The poses of each image's faces."""
        return self._confirm(images, [self._detector(image) for image in images])

    def _confirm(self, images: Sequence[Array], found: list[Detections]) -> list[Array]:
        owners, rough, spans = pooled(images, [some.poses for some in found])
        if not len(rough):
            return [rough] * len(images)
        scores = np.concatenate([some.scores for some in found])
        # A sure face needs no close check. Without one pass, its AUs would depend on the detector's box.
        unchecked = (scores >= SURE) & (not self._detector.single_face)
        outputs = self.model.settle(owners, rough, np.where(unchecked, NEAR, SETTLED))
        fitted = outputs["confidence"] >= MIN_CONFIDENCE
        poses = np.where(fitted[:, None], outputs["pose"], rough)
        sigma = np.sort(outputs["sigma"]) / np.abs(poses[:, 1:])
        sharp = sigma[:, :_SHARP_POINTS].mean(1) < _SHARP_SIGMA
        is_face = (scores >= SURE) | fitted & ((scores >= LIKELY) | sharp)
        blur, most = sigma.mean(1), 1 if self._detector.single_face else None

        def faces(rows: slice) -> Array:
            order = rows.start + np.lexsort((blur[rows], ~fitted[rows]))
            return poses[distinct(poses, order[is_face[order]])[:most]]

        return [faces(rows) for rows in spans]
