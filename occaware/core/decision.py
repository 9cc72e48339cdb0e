"""The decision rule, from a model's outputs to each AU's probability, reliability and answer.

Validation, `evaluate` and `predict` all go through `decide`.
"""

from dataclasses import dataclass

import numpy as np

from occaware.core.arrays import Array, ArrayBatch
from occaware.core.calibration import MIN_RELIABILITY, Evidence
from occaware.core.faces import Faces
from occaware.core.facs import parts_needed
from occaware.core.head_pose import angle_from_camera, head_pose_from_landmarks
from occaware.core.landmarks import eye_distance, inside, part_means
from occaware.core.spec import ModelSpec
from occaware.core.targets import MAX_INTENSITY

_EYE_DISTANCE_PIXELS = (12, 26)  # from useless to enough
_EYE_DISTANCE_WITH_CLARITY = (9, 15)  # such a model trains on small faces, and knows when it sees too little
_DEGREES_FROM_CAMERA = (35, 50)  # from enough to useless
_CONFIDENCE = (0.75, 0.99)
_VISIBLE_WITHOUT_FIT = (
    0.97,
    1,
)  # where no landmarks fit, a bare profile stays at 1 and a masked one does not
_INNER_POINTS = slice(17, None)  # all but the jaw


@dataclass(frozen=True, eq=False)
class Decisions(ArrayBatch):
    visibility: Array  # (n, 70): 0 outside the picture
    evidence: Evidence
    reliability: Array  # (n, AUs), 0 to 1
    probabilities: Array  # (n, AUs)
    above_threshold: Array  # (n, AUs): the best guess, also where there is no answer
    intensities: Array  # (n, AUs), 0 to 5, likewise; NaN from a model that gives none
    head_pose: Array  # (n, 3) degrees: the model's own, or else fitted to its landmarks

    @property
    def answered(self) -> Array:
        return self.reliability >= MIN_RELIABILITY

    @property
    def present(self) -> Array:
        """(n, AUs) 1, 0, or NaN for no answer."""
        return np.where(self.answered, self.above_threshold, np.nan)

    @property
    def answered_intensities(self) -> Array:
        return np.where(self.answered, self.intensities, np.nan)


def decide(spec: ModelSpec, faces: Faces, picture_sizes: Array, fitted: Array | None = None) -> Decisions:
    """`picture_sizes` is (n, 2) width and height. A tracker may know better which faces are `fitted`."""
    assert faces.logits is not None and spec.calibration is not None
    fitted = faces.fitted if fitted is None else fitted
    in_picture = inside(faces.landmarks, picture_sizes[:, :1], picture_sizes[:, 1:])
    if_sure = np.interp(faces.visibility, _VISIBLE_WITHOUT_FIT, (0, 1))
    visibility = np.where(fitted[:, None], faces.visibility, if_sure) * in_picture
    head_pose = head_pose_from_landmarks(faces.landmarks) if faces.head_pose is None else faces.head_pose
    seen, view = _seen(spec, visibility * fitted[:, None]), _view_quality(faces, head_pose)[:, None]
    # A view too poor to answer from also tempers the probability, as a cover does.
    evidence = Evidence(seen * (view / MIN_RELIABILITY).clip(0, 1), visibility[:, _INNER_POINTS].mean(1))
    probabilities, above_threshold = spec.calibration.apply(faces.logits, evidence)
    if faces.intensities is None:
        intensities = np.full_like(probabilities, np.nan)
    else:
        intensities = faces.intensities.clip(0, MAX_INTENSITY)
    return Decisions(
        visibility, evidence, seen * view, probabilities, above_threshold, intensities, head_pose
    )


def _seen(spec: ModelSpec, visibility: Array) -> Array:
    """(n, 70) to (n, AUs): the visibility of the best seen part that shows each AU."""
    by_parts: dict[tuple[str, ...], Array] = {}
    for parts in {parts_needed(au) for au in spec.aus}:
        seen = part_means(visibility, parts)
        if spec.brows_need_eyes:
            eyes = tuple(part.replace("brow", "eye") for part in parts)
            seen = np.minimum(seen, part_means(visibility, eyes))
        by_parts[parts] = seen.max(-1)
    return np.stack([by_parts[parts_needed(au)] for au in spec.aus], -1)


def _view_quality(faces: Faces, head_pose: Array) -> Array:
    """(n,): 0 for a tiny, turned, dark or blurred face, 1 for a good view."""
    pixels = _EYE_DISTANCE_PIXELS if faces.clarity is None else _EYE_DISTANCE_WITH_CLARITY
    size = np.interp(eye_distance(faces.landmarks), pixels, (0, 1))
    turn = np.interp(angle_from_camera(head_pose), _DEGREES_FROM_CAMERA, (1, 0))
    fit = np.interp(faces.confidence, _CONFIDENCE, (0, 1))
    clarity = 1 if faces.clarity is None else faces.clarity
    return np.asarray(size * turn * fit * clarity)
