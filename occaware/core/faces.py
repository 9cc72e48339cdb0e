"""What a model says about a batch of faces: in each chip's units, and then in each picture's."""

from dataclasses import dataclass, fields
from typing import Self

from occaware.core.alignment import Alignment, ChipGeometry
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.head_pose import turned

MIN_CONFIDENCE = 0.5  # below this, the landmarks do not fit a face


@dataclass(frozen=True, eq=False)
class ChipOutputs(ArrayBatch):
    """A model's named outputs, as its ONNX export gives them. None is one that it does not have."""

    landmarks: Array  # (n, 70, 2) in chip units
    sigma: Array  # (n, 70) in chip units
    visibility: Array  # (n, 70), 0 to 1
    confidence: Array  # (n,), 0 to 1: is this a face whose landmarks can be followed?
    logits: Array | None = None  # (n, AUs), uncalibrated
    intensities: Array | None = None  # (n, AUs), 0 to 5
    head_pose: Array | None = None  # (n, 3) yaw, pitch and roll in degrees; roll is relative to the chip
    clarity: Array | None = None  # (n,), 0 to 1: is the chip sharp and bright enough to answer from?


OUTPUTS = tuple(field.name for field in fields(ChipOutputs))
LANDMARK_OUTPUTS = ("landmarks", "sigma", "visibility", "confidence")  # every network has these


@dataclass(frozen=True, eq=False)
class Faces(ArrayBatch):
    """The same outputs, placed in each face's picture."""

    read_at: Alignment  # where the model looked
    alignment: Alignment  # where its landmarks say that the face is
    landmarks: Array  # (n, 70, 2) in pixels
    sigma: Array  # (n, 70) in pixels
    visibility: Array
    confidence: Array
    logits: Array | None = None
    intensities: Array | None = None
    head_pose: Array | None = None  # roll is relative to the picture
    clarity: Array | None = None

    @classmethod
    def from_chips(cls, outputs: ChipOutputs, read_at: Alignment, geometry: ChipGeometry) -> Self:
        chips = geometry.place(read_at)
        landmarks = chips.to_image(outputs.landmarks)
        return cls(
            read_at=Alignment(read_at.coefficients.copy()),  # rows may be overwritten later
            alignment=Alignment.from_landmarks(landmarks),
            landmarks=landmarks,
            sigma=outputs.sigma * chips.scale[:, None],
            visibility=outputs.visibility,
            confidence=outputs.confidence,
            logits=outputs.logits,
            intensities=outputs.intensities,
            head_pose=None if outputs.head_pose is None else turned(outputs.head_pose, chips.angle),
            clarity=outputs.clarity,
        )

    @property
    def fitted(self) -> Array:
        """(n,) whether the landmarks fit a face."""
        return self.confidence >= MIN_CONFIDENCE
