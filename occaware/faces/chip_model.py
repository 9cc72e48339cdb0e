"""Running an exported model on faces, in batches, whichever images they lie in."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from occaware.errors import OccawareError, first_line
from occaware.faces.chips import cut_chip, pose_distance, pose_from_landmarks, to_image
from occaware.faces.runtime import open_session
from occaware.facs import Array

MIN_CONFIDENCE = 0.5
_BATCH = 16  # larger batches fall out of the CPU's cache
SETTLED, NEAR = 0.05, 0.15  # half chips that a chip may be off its face: for exact landmarks, and for AUs
_MAX_PASSES = 4

Outputs = dict[str, Array]


def rows_of(outputs: Outputs, rows: Any) -> Outputs:
    return {name: values[rows] for name, values in outputs.items()}


class ChipModel:
    """An ONNX model from chips to `landmarks`, `sigma`, `visibility`, `confidence` and more."""

    def __init__(self, path: Path, pool: Executor | None = None) -> None:
        """`pool` spreads the faces of one call over its threads."""
        self._pool = pool
        try:
            self._session = open_session(path)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise OccawareError(f"{path}: is not a usable ONNX model ({first_line(error)})") from None
        self._names = [output.name for output in self._session.get_outputs()]
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.header: dict[str, Any] = json.loads(metadata.get("occaware", "{}"))

    def run(self, chips: Array) -> Outputs:
        """(n, size, size, 3) uint8 RGB to outputs in chip units."""
        return dict(zip(self._names, self._session.run(None, {"chips": chips}), strict=True))

    def __call__(self, images: Sequence[Array], poses: Array) -> Outputs:
        """Outputs for each pose in its own image, with `landmarks` and `sigma` in pixels.

        `chip` is the pose given, and `pose` the one that the landmarks fit.
        """
        count = min(len(poses), 2 * -(-len(poses) // (2 * _BATCH)))  # even, so that two cores finish together

        def run_group(group: int) -> Outputs:
            rows = range(group * len(poses) // count, (group + 1) * len(poses) // count)
            return self.run(np.array([cut_chip(images[row], poses[row]) for row in rows]))

        batches = list((self._pool.map if self._pool and count > 1 else map)(run_group, range(count)))
        outputs = {name: np.concatenate([batch[name] for batch in batches]) for name in self._names}
        outputs["landmarks"] = to_image(poses, outputs["landmarks"])
        outputs["sigma"] = outputs["sigma"] * np.abs(poses[:, 1:])
        outputs["chip"] = poses.copy()
        outputs["pose"] = pose_from_landmarks(outputs["landmarks"])
        return outputs

    def settle(
        self,
        images: Sequence[Array],
        poses: Array,
        tolerance: float | Array = SETTLED,
        ready: Outputs | None = None,
    ) -> Outputs:
        """Cuts each chip again, at the pose that its landmarks give, until it stops moving.

        `ready` holds earlier outputs for the same image. One from nearly the same place saves a pass.
        """

        def read_again(rows: Array, at: Array) -> None:
            for name, values in self([images[row] for row in rows], at[rows]).items():
                outputs[name][rows] = values

        if ready:
            outputs = rows_of(ready, pose_distance(poses[:, None], ready["chip"]).argmin(1))
            if len(missed := np.flatnonzero(pose_distance(poses, outputs["chip"]) > tolerance)):
                read_again(missed, poses)
        else:
            outputs = self(images, poses)
        for _ in range(_MAX_PASSES - 1):
            moved = pose_distance(outputs["pose"], outputs["chip"]) > tolerance
            if not len(moving := np.flatnonzero(moved & (outputs["confidence"] > 0.02))):
                break
            read_again(moving, outputs["pose"])
        return outputs
