"""Head pose: yaw, pitch and roll, in degrees.

They are positive when the face turns to the picture's right, looks up, and tilts clockwise.
"""

import numpy as np

from occaware.core.arrays import Array

ANGLES = ("yaw", "pitch", "roll")


def turned(head_pose: Array, radians: Array) -> Array:
    """(n, 3) head poses after their pictures turn clockwise by (n,) radians."""
    result = head_pose.copy()
    result[..., 2] = (head_pose[..., 2] + np.degrees(radians) + 180) % 360 - 180
    return result
