"""Dense optical flow on a face chip."""

import numpy as np

from occaware.core.arrays import Array
from occaware.media.opencv import cv2

_SAMPLE_STEP = 4


def optical_flow(before: Array, after: Array) -> Array:
    """(height, width, 2) pixels of motion between two grey uint8 frames."""
    return cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 5, 13, 10, 5, 1.1, 0)


def rigid_mask(points: Array, shape: tuple[int, ...]) -> Array:
    """Forehead, eyes and nose bridge: what expression moves least."""
    up = (points[27] - points[33]) * 0.7
    outline = np.array(
        [points[0], points[17] + up, points[26] + up, points[16], points[46], points[29], points[41]]
    )
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), [outline.round().astype(np.int32)], 1) > 0


def without_head_motion(flow: Array, rigid: Array, unpainted: Array) -> Array:
    """Subtracts the similarity that most of the `rigid` pixels follow. Paint does not move, and is left."""
    y, x = np.nonzero((rigid & unpainted)[::_SAMPLE_STEP, ::_SAMPLE_STEP])
    points = np.column_stack([x, y]).astype(np.float32) * _SAMPLE_STEP
    if len(points) < 3:
        return flow
    matrix, _ = cv2.estimateAffinePartial2D(
        points, points + flow[y * _SAMPLE_STEP, x * _SAMPLE_STEP], method=cv2.LMEDS
    )
    change = (matrix - np.eye(2, 3)).astype(np.float32)
    across, down = np.arange(flow.shape[1], dtype=np.float32), np.arange(flow.shape[0], dtype=np.float32)
    head = across[:, None] * change[:, 0] + (down[:, None, None] * change[:, 1] + change[:, 2])
    return np.asarray(flow - head * unpainted[..., None])
