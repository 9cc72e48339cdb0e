"""Head pose: yaw, pitch and roll, in degrees.

They are positive when the face turns to the picture's right, looks up, and tilts clockwise. A head is
pitched first and rolled last, about the viewing axis, so turning the picture changes roll alone.
Rotation matrices act on the picture's axes: x right, y down, and z away from the camera.
"""

import numpy as np

from occaware.core.arrays import Array
from occaware.core.landmarks import MEAN_FACE, MIRROR, STABLE

ANGLES = ("yaw", "pitch", "roll")

# How far the stable landmarks lie behind the outer eye corners, in face units; the left half mirrors these.
# From the neutral face of ICT-FaceKit (copyright 2020 USC Institute for Creative Technologies; MIT licence).
# fmt: off
_DEPTHS = {
    0: 0.555, 1: 0.525, 2: 0.456, 3: 0.385, 27: -0.239, 28: -0.327, 29: -0.415, 30: -0.501,
    31: -0.254, 33: -0.332, 36: 0.0, 39: -0.066,
}
# fmt: on
# x and y are our own mean face's, since the landmark models space the jaw's points in their own way.
STABLE_FACE = np.array([(*MEAN_FACE[i], _DEPTHS[min(i, MIRROR[i])]) for i in STABLE])
_LEAST_SQUARES = np.linalg.pinv(STABLE_FACE - STABLE_FACE.mean(0))


def angles_of(rotation: Array) -> Array:
    """(..., 3, 3) rotations of a frontal, upright face to (..., 3) yaw, pitch and roll."""
    yaw = np.arcsin(rotation[..., 2, 0].clip(-1, 1))
    pitch = -np.arctan2(rotation[..., 2, 1], rotation[..., 2, 2])
    roll = np.arctan2(rotation[..., 1, 0], rotation[..., 0, 0])
    return np.asarray(np.degrees(np.stack([yaw, pitch, roll], -1)))


def rotation_of(head_pose: Array) -> Array:
    """Undoes `angles_of`."""
    yaw, pitch, roll = np.moveaxis(np.radians(head_pose), -1, 0)
    return np.asarray(_about(2, roll) @ _about(1, -yaw) @ _about(0, -pitch))


def _about(axis: int, radians: Array) -> Array:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.zeros((*np.shape(radians), 3, 3))
    rotation[..., axis, axis] = 1
    rotation[..., first, first] = rotation[..., second, second] = np.cos(radians)
    rotation[..., second, first], rotation[..., first, second] = np.sin(radians), -np.sin(radians)
    return rotation


def head_pose_from_landmarks(points: Array) -> Array:
    """(..., 70, 2) pixels to (..., 3), by a scaled orthographic fit of a mean 3D face."""
    affine = (_LEAST_SQUARES @ np.nan_to_num(points[..., STABLE, :])).mT  # the SVD refuses NaN
    left, _, right = np.linalg.svd(affine, full_matrices=False)
    across, down = np.moveaxis(left @ right, -2, 0)  # the nearest two rows of a rotation
    return angles_of(np.stack([across, down, np.cross(across, down)], -2))


def angle_from_camera(head_pose: Array) -> Array:
    """(..., 3) to the degrees between where each face points and the viewing axis."""
    yaw, pitch = np.radians(head_pose[..., 0]), np.radians(head_pose[..., 1])
    return np.asarray(np.degrees(np.arccos(np.cos(yaw) * np.cos(pitch))))


def turned(head_pose: Array, radians: Array) -> Array:
    """(n, 3) head poses after their pictures turn clockwise by (n,) radians."""
    result = head_pose.copy()
    result[..., 2] = (head_pose[..., 2] + np.degrees(radians) + 180) % 360 - 180
    return result
