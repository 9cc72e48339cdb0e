"""Laying the face model over a face in a picture."""

from dataclasses import dataclass

import numpy as np

from occaware.core.arrays import Array
from occaware.data.reenactment.face_model import FaceModel

_POINTS = [8, *range(17, 68)]  # the jaw's other points slide along the outline as a head turns
_IDENTITY_MODES = 25
_OPEN_MOUTH = ("mouthSmile", "jawOpen", "mouthUpperUp", "mouthLowerDown")
_RIDGE = 0.05
_CORRECTION_REACH = 1.0  # centimetres


@dataclass(frozen=True)
class Fit:
    shape: Array  # (vertices, 3) in the model's coordinates
    projected: Array  # (vertices, 3): x and y in pixels, and z towards the camera
    camera: Array  # (3, 3): from a movement of `shape` to that of `projected`

    @property
    def pixels_per_cm(self) -> float:
        return float(np.linalg.norm(self.camera[0]))


class Fitter:
    """A scaled orthographic camera, identity modes, then a smooth correction onto the landmarks."""

    def __init__(self, model: FaceModel) -> None:
        self.model = model
        self._neutral, self._vertices = model.neutral, model.landmarks[_POINTS]
        open_mouth = [model.shapes[name] for name in _OPEN_MOUTH]
        self._modes = np.concatenate([model.identities[:_IDENTITY_MODES], open_mouth])
        distances = np.linalg.norm(model.neutral[:, None] - model.neutral[self._vertices], axis=-1)
        kernel = np.exp(-((distances / _CORRECTION_REACH) ** 2) / 2)
        self._spread = kernel @ np.linalg.inv(kernel[self._vertices] + 0.02 * np.eye(len(_POINTS)))

    def __call__(self, landmarks: Array, lips_closed: bool) -> Fit:
        """`landmarks` are (70, 2) pixels."""
        target, rest = landmarks[_POINTS], self._neutral[self._vertices]
        modes = self._modes[: _IDENTITY_MODES if lips_closed else None]
        at_points, weights = modes[:, self._vertices], np.zeros(len(modes))
        for _ in range(3):
            points = rest + np.tensordot(weights, at_points, 1)
            affine = np.linalg.lstsq(points - points.mean(0), target - target.mean(0))[0].T
            left, scales, right = np.linalg.svd(affine, full_matrices=False)
            rotation, scale = left @ right, scales.mean()
            offset = target.mean(0) - scale * rotation @ points.mean(0)
            effects = (at_points @ rotation.T).reshape(len(modes), -1)
            residual = ((target - offset) / scale - rest @ rotation.T).ravel()
            weights = np.linalg.solve(effects @ effects.T + _RIDGE * np.eye(len(modes)), effects @ residual)
            weights[_IDENTITY_MODES:] = weights[_IDENTITY_MODES:].clip(0, 1.2)
        camera = scale * np.vstack([rotation, np.cross(rotation[1], rotation[0])])
        shape = self._neutral + np.tensordot(weights.astype(np.float32), modes, 1)
        projected = shape @ camera.T + (*offset, 0)
        projected[:, :2] += self._spread @ (target - projected[self._vertices, :2])
        return Fit(shape, projected.astype(np.float32), camera.astype(np.float32))
