"""Dense optical flow on a face chip."""

import numpy as np

from occaware.facs import Array
from occaware.media.opencv import cv2

_SAMPLE_STEP = 6


def optical_flow(before: Array, after: Array) -> Array:
    """(height, width, 2) pixels of motion between two grey uint8 frames."""
    return cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 5, 13, 10, 5, 1.1, 0)  # type: ignore[call-overload, no-any-return]


def without_head_motion(flow: Array, skin: Array) -> Array:
    """Subtracts, where the mask `skin` is true, the similarity that most of the skin follows."""
    y, x = np.nonzero(skin[::_SAMPLE_STEP, ::_SAMPLE_STEP])
    points = np.column_stack([x, y]).astype(np.float32) * _SAMPLE_STEP
    if len(points) < 3:
        return flow
    matrix, _ = cv2.estimateAffinePartial2D(
        points, points + flow[y * _SAMPLE_STEP, x * _SAMPLE_STEP], method=cv2.LMEDS
    )
    change = (matrix - np.eye(2, 3)).astype(np.float32)
    across, down = np.arange(flow.shape[1], dtype=np.float32), np.arange(flow.shape[0], dtype=np.float32)
    head = across[:, None] * change[:, 0] + (down[:, None, None] * change[:, 1] + change[:, 2])
    return np.asarray(flow - head * skin[..., None])
