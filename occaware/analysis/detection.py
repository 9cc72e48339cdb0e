"""Face detectors. Each gives rough alignments, which a landmark model then refines."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from occaware.analysis.yunet import FIVE_POINTS, YuNetNetwork, strongest
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.errors import require_choice
from occaware.media.chips import cut_chip
from occaware.media.images import shrunk
from occaware.media.opencv import cv2
from occaware.media.storage import WEIGHTS

POSSIBLE, LIKELY, SURE = 0.3, 0.7, 0.88  # scores


@dataclass(frozen=True, eq=False)
class Detections(ArrayBatch):
    alignments: Alignment
    scores: Array  # (n,), 0 to 1


class Detector(Protocol):
    """Threads may share one."""

    single_face: bool  # its detections are guesses at one face

    def __call__(self, image: Array) -> Detections: ...


class YuNet:
    single_face = False
    _SCALE, _MIN_SIDE = 0.4, 224  # the first look
    # Pixels. Where there is a face so small, there may be smaller ones; a small picture is cheap to search.
    _SMALL_FACE, _SMALL_FACE_IN_SMALL_PICTURE = 24, 40
    _MAX_SIDE = 1920  # the closer look
    _LARGEST_FACE, _CLOSE_UP = 256, 112  # pixels: the most that the network finds, and what suits it best
    _TIGHT, _TIGHT_BONUS = 0.68, 0.28  # a box over its picture, and score
    _SECOND_SIDE, _SECOND_ZOOM, _SECOND_SAY = 96, 1.8, 1 / 3  # pixels, chips, and its share of the score

    def __init__(self, device: str = "cpu") -> None:
        self._network = YuNetNetwork(WEIGHTS / "yunet.onnx", device)

    def _look(self, image: Array, scale: float) -> Array:
        """Rows in the whole picture's pixels, from an image that is `scale` times its size."""
        rows = self._network(image, POSSIBLE / 2)
        rows[:, -1] = np.minimum(rows[:, -1] + self._TIGHT_BONUS * self._is_tight(rows, image), 1)
        rows[:, :-1] /= scale
        return rows.compress(rows[:, -1] >= POSSIBLE, 0)

    def _is_tight(self, rows: Array, image: Array) -> Array:
        """Whether the picture is cut tightly round each find, which leaves little room for a chance one."""
        return np.asarray(rows[:, 2:4].mean(1) > self._TIGHT * max(image.shape[:2]))

    def __call__(self, image: Array) -> Detections:
        rows = self._search(image)
        roll = np.arctan2(rows[:, 7] - rows[:, 5], rows[:, 6] - rows[:, 4]).clip(-0.7, 0.7)
        boxed = Alignment.from_box(rows[:, :4], roll)
        pointed = Alignment.fit(rows[:, 4:14].reshape(-1, 5, 2), FIVE_POINTS)
        # Its five points place a frontal face better than its box does, but can collapse in a profile.
        alignments, scores = Alignment.where(pointed.distance(boxed) < 0.35, pointed, boxed), rows[:, -1]
        for row in np.flatnonzero((scores < SURE) & ~self._is_tight(rows, image)):
            scores[row] += self._SECOND_SAY * (self._second_opinion(image, alignments[row]) - scores[row])
        return Detections(alignments, scores)

    def _second_opinion(self, image: Array, place: Alignment) -> float:
        """The score of the same face when levelled, mirrored and at a good size. A chance find loses it."""
        side, zoom = self._SECOND_SIDE, self._SECOND_ZOOM
        rows = self._network(cv2.flip(cut_chip(image, place.zoomed_out(zoom), side), 1), 0.05)
        middle = Alignment.at(np.full(2, side / 2), side / 2 / zoom)
        return float(rows[Alignment.from_box(rows[:, :4]).distance(middle) < 0.8, -1].max(initial=0))

    def _search(self, image: Array) -> Array:
        long_side = max(image.shape[:2])
        first = scale = min(1.0, max(self._SCALE, self._MIN_SIDE / long_side))
        small = shrunk(image, scale)
        rows = self._look(small, scale)
        # From further away, for close-ups. A covered one is only found at the size that suits it.
        while (side := min(small.shape[:2])) > self._LARGEST_FACE or (
            side > 1.25 * self._CLOSE_UP and not (rows[:, -1] >= SURE).any()
        ):
            step = max(0.25, self._CLOSE_UP / side)
            small, scale = shrunk(small, step), scale * step
            rows = np.vstack([rows, self._look(small, scale)])
        closer = min(1.0, 2 * first, self._MAX_SIDE / long_side)
        limit = self._SMALL_FACE_IN_SMALL_PICTURE if first > self._SCALE else self._SMALL_FACE
        has_small = (rows[:, 2:4].mean(1) * first < limit).any()
        if closer > 1.25 * first and (has_small or not (rows[:, -1] >= LIKELY).any()):
            rows = np.vstack([rows, self._look(shrunk(image, closer), closer)])
        return strongest(rows)


class Cascade:
    """scikit-image's LBP cascade: frontal, uncovered faces."""

    single_face = False
    _MAX_SIDE = 960
    _SCORE = 0.55  # it gives none, so the landmarks decide

    def __init__(self) -> None:
        from skimage import data, feature

        self._cascade = feature.Cascade(data.lbp_frontal_face_cascade_filename())

    def __call__(self, image: Array) -> Detections:
        scale = min(1.0, self._MAX_SIDE / max(image.shape[:2]))
        grey = cv2.cvtColor(shrunk(image, scale), cv2.COLOR_RGB2GRAY)
        margin = min(grey.shape) // 8  # the cascade needs room around a close-up
        grey = cv2.copyMakeBorder(grey, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        side = min(grey.shape)
        found = []
        if side >= 32:
            found = self._cascade.detect_multi_scale(grey, 1.2, 1.3, (30, 30), (side, side), 3)
        boxes = [(f["c"] - margin, f["r"] - margin, f["width"], f["height"]) for f in found]
        return Detections(
            Alignment.from_box(np.reshape(boxes, (-1, 4)) / scale), np.full(len(boxes), self._SCORE)
        )


class WholeImage:
    """The image is one face, with an unknown margin."""

    single_face = True

    def __call__(self, image: Array) -> Detections:
        height, width = image.shape[:2]
        sides = min(height, width) * np.array([0.9, 0.6, 0.4])
        boxes = np.column_stack([(width - sides) / 2, (height - 1.1 * sides) / 2, sides, sides])
        return Detections(Alignment.from_box(boxes), np.ones(len(boxes)))


DETECTORS: dict[str, type[YuNet | Cascade | WholeImage]] = {
    "yunet": YuNet,
    "cascade": Cascade,
    "none": WholeImage,
}


def create_detector(name: str, device: str = "cpu") -> Detector:
    require_choice("detector", name, DETECTORS)
    return YuNet(device) if name == "yunet" else DETECTORS[name]()
