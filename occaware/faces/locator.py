"""Running an exported model on the faces of an image, and finding those faces."""

import json
import queue
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from occaware.errors import MediaError, OccawareError, first_line
from occaware.faces.chips import cut_chip, pose_distance, pose_from_landmarks, to_image
from occaware.faces.detection import LIKELY, SURE, Detections, Detector, create_detector
from occaware.facs import Array
from occaware.storage import WEIGHTS

MIN_CONFIDENCE = 0.5
SAME_FACE = 0.55  # distance between chip centres, in half chips, under which two finds are one face
_BATCH = 8  # larger batches fall out of the CPU's cache
_SETTLED = 0.05
_MAX_PASSES = 4
_SHARP_POINTS, _SHARP_SIGMA = 15, 0.019  # a covered face has this many sure points; a face-like print has not
_RIVAL_SIZE = 0.7  # a second face this large could be the one that is meant

Outputs = dict[str, Array]


class ChipModel:
    """An ONNX model from chips to `landmarks`, `sigma`, `visibility`, `confidence` and more."""

    def __init__(self, path: Path, pool: Executor | None = None) -> None:
        """`pool` spreads the faces of a crowded image over its threads."""
        self._pool = pool
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise OccawareError(f"{path}: is not a usable ONNX model ({first_line(error)})") from None
        self._names = [output.name for output in self._session.get_outputs()]
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.header: dict[str, Any] = json.loads(metadata.get("occaware", "{}"))

    def run(self, chips: Array) -> Outputs:
        """(n, size, size, 3) uint8 RGB to outputs in chip units."""
        return dict(zip(self._names, self._session.run(None, {"chips": chips}), strict=True))

    def __call__(self, image: Array, poses: Array) -> Outputs:
        """Outputs for one or more poses, with `landmarks` and `sigma` in the image's pixels."""
        count = 2 * -(-len(poses) // (2 * _BATCH))  # even, so that two cores finish together
        groups = np.array_split(poses, count) if len(poses) > 1 else [poses]
        spread = self._pool.map if self._pool and len(groups) > 1 else map
        batches = list(spread(lambda some: self.run(np.stack([cut_chip(image, p) for p in some])), groups))
        outputs = {name: np.concatenate([batch[name] for batch in batches]) for name in self._names}
        outputs["landmarks"] = to_image(poses, outputs["landmarks"])
        outputs["sigma"] = outputs["sigma"] * np.abs(poses[:, 1:])
        return outputs

    def settle(self, image: Array, poses: Array, tolerance: float = _SETTLED) -> Outputs:
        """Cuts each chip again, from the landmarks found in it, until it stops moving."""
        outputs, poses = self(image, poses), poses.copy()
        for _ in range(_MAX_PASSES - 1):
            fitted = pose_from_landmarks(outputs["landmarks"])
            moving = (pose_distance(fitted, poses) > tolerance) & (outputs["confidence"] > 0.02)
            if not moving.any():
                break
            poses[moving] = fitted[moving]
            for name, values in self(image, poses[moving]).items():
                outputs[name][moving] = values
        return outputs


def same_face(a: Array, b: Array) -> Array:
    """Whether poses, which broadcast, lie on one face."""
    size = np.maximum(np.abs(a[..., 1]), np.abs(b[..., 1]))
    return np.asarray(np.abs(a[..., 0] - b[..., 0]) < SAME_FACE * size)


def distinct(poses: Array, order: Array) -> list[int]:
    """Indices, taken in this order, of poses that do not repeat an earlier one."""
    if len(order) < 2:
        return [int(index) for index in order]
    repeats = same_face(poses[:, None], poses[None])
    kept: list[int] = []
    for index in order:
        if not repeats[index, kept].any():
            kept.append(int(index))
    return kept


class Locator:
    """A detector, checked and refined by the shipped face part model. Threads may share it."""

    def __init__(self, detector: str, pool: Executor | None = None) -> None:
        self._name, first = detector, create_detector(detector)
        self._single_face = first.single_face
        self._idle: queue.SimpleQueue[Detector] = (
            queue.SimpleQueue()
        )  # a detector serves one thread at a time
        self._idle.put(first)
        self.model = ChipModel(WEIGHTS / "face_parts.onnx", pool)

    def _detect(self, image: Array) -> Detections:
        try:
            detector = self._idle.get_nowait()
        except queue.Empty:
            detector = create_detector(self._name)
        found = detector(image)
        self._idle.put(detector)
        return found

    def main_face(self, image: Array, pose: Array | None = None) -> Outputs:
        """The outputs for the face at this rough pose, or for the image's one prominent face."""
        if pose is None:
            poses = self.find(image)
            if not len(poses):
                raise MediaError("no face found")
            sizes = np.abs(poses[:, 1])
            if (sizes > _RIVAL_SIZE * sizes.max()).sum() > 1:
                raise MediaError("several faces of like size")
            pose = poses[sizes.argmax()]
        found = {name: values[0] for name, values in self.model.settle(image, np.asarray(pose)[None]).items()}
        if found["confidence"] < MIN_CONFIDENCE:
            raise MediaError("no face found that landmarks fit")
        return found

    def find(self, image: Array, known: Array | None = None) -> Array:
        """Poses of the faces that are not among `known`."""
        found = self._detect(image)
        rough, scores = found.poses, found.scores
        if known is not None and len(known):
            new = ~same_face(rough[:, None], known[None]).any(1) & (not self._single_face)
            rough, scores = rough[new], scores[new]
        if not len(rough):
            return rough
        # Sure faces are settled too, or their AUs would depend on the detector's box.
        outputs = self.model.settle(image, rough)
        fitted = outputs["confidence"] >= MIN_CONFIDENCE
        poses = np.where(fitted[:, None], pose_from_landmarks(outputs["landmarks"]), rough)
        sigma = np.sort(outputs["sigma"]) / np.abs(poses[:, 1:])
        sharp = sigma[:, :_SHARP_POINTS].mean(1) < _SHARP_SIGMA
        is_face = (scores >= SURE) | fitted & ((scores >= LIKELY) | sharp)
        order = np.lexsort((sigma.mean(1), ~fitted))
        kept = distinct(poses, order[is_face[order]])
        kept = kept[:1] if self._single_face else kept
        return np.asarray(poses[kept])
