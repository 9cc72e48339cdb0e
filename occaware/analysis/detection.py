"""Face detectors. Each gives rough alignments, which the face part model then refines."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from occaware.analysis.yunet import YuNetNetwork, strongest
from occaware.core.alignment import CHIP_FACE, Alignment
from occaware.core.arrays import Array
from occaware.core.errors import require_choice
from occaware.media.opencv import cv2

SURE = 0.85  # a face even if no landmarks fit it, as in a profile
LIKELY = 0.72  # a face if landmarks fit it; below this, they must fit sharply


@dataclass(frozen=True)
class Detections:
    alignments: Alignment
    scores: Array  # (n,), on YuNet's scale


class Detector(Protocol):
    """Threads may share one."""

    single_face: bool  # its detections are guesses at one face

    def __call__(self, image: Array) -> Detections: ...


def _shrunk(image: Array, scale: float) -> Array:
    # Halving is INTER_AREA's fast path, and the rest is then too small a step to alias.
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


class YuNet:
    single_face = False
    _SCALE, _MIN_SIDE = 0.4, 224  # the first look
    _SMALL_FACE = 32  # pixels; once covered, a face this small is easily missed
    _MAX_SIDE = 1920  # the closer look
    _LARGEST_FACE = 300  # pixels; YuNet was not trained on larger ones
    _FOUND = 0.5
    _POINTS = (68, 69, 30, 48, 54)

    def __init__(self) -> None:
        self._network = YuNetNetwork()

    def _detect(self, image: Array, scale: float) -> Array:
        rows = self._network(_shrunk(image, scale), self._FOUND)
        rows[:, :-1] /= scale
        return rows

    def __call__(self, image: Array) -> Detections:
        long_side, short_side = max(image.shape[:2]), min(image.shape[:2])
        first = scale = min(1.0, max(self._SCALE, self._MIN_SIDE / long_side))
        rows = self._detect(image, scale)
        while short_side * scale > self._LARGEST_FACE:  # for close-ups
            scale /= 4
            rows = np.vstack([rows, self._detect(image, scale)])
        closer = min(1.0, 2 * first, self._MAX_SIDE / long_side)
        if closer > 1.25 * first and (not len(rows) or rows[:, 2:4].mean(1).min() * first < self._SMALL_FACE):
            rows = np.vstack([rows, self._detect(image, closer)])
        rows = strongest(rows)
        roll = np.arctan2(rows[:, 7] - rows[:, 5], rows[:, 6] - rows[:, 4]).clip(-0.7, 0.7)
        boxed = Alignment.from_box(rows[:, :4], roll)
        pointed = Alignment.fit(rows[:, 4:14].reshape(-1, 5, 2), CHIP_FACE[list(self._POINTS)])
        # Its five points place a frontal face better than its box does, but collapse in a profile.
        return Detections(Alignment.where(pointed.distance(boxed) < 0.35, pointed, boxed), rows[:, -1])


class Cascade:
    """scikit-image's LBP cascade: frontal, uncovered faces."""

    single_face = False
    _MAX_SIDE = 960

    def __init__(self) -> None:
        from skimage import data, feature

        self._cascade = feature.Cascade(data.lbp_frontal_face_cascade_filename())

    def __call__(self, image: Array) -> Detections:
        scale = min(1.0, self._MAX_SIDE / max(image.shape[:2]))
        grey = cv2.cvtColor(_shrunk(image, scale), cv2.COLOR_RGB2GRAY)
        margin = min(grey.shape) // 8  # the cascade needs room around a close-up
        grey = cv2.copyMakeBorder(grey, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        side = min(grey.shape)
        found = []
        if side >= 32:
            found = self._cascade.detect_multi_scale(grey, 1.2, 1.3, (30, 30), (side, side), 3)
        boxes = [(f["c"] - margin, f["r"] - margin, f["width"], f["height"]) for f in found]
        return Detections(Alignment.from_box(np.reshape(boxes, (-1, 4)) / scale), np.full(len(boxes), LIKELY))


class WholeImage:
    """The image is one face, with an unknown margin."""

    single_face = True

    def __call__(self, image: Array) -> Detections:
        height, width = image.shape[:2]
        sides = min(height, width) * np.array([0.9, 0.6, 0.4])
        boxes = np.column_stack([(width - sides) / 2, (height - 1.1 * sides) / 2, sides, sides])
        return Detections(Alignment.from_box(boxes), np.full(len(boxes), SURE))


DETECTORS: dict[str, type[YuNet | Cascade | WholeImage]] = {
    "yunet": YuNet,
    "cascade": Cascade,
    "none": WholeImage,
}


def create_detector(name: str) -> Detector:
    require_choice("detector", name, DETECTORS)
    return DETECTORS[name]()
