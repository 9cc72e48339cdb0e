"""Local Motion Patterns (Allaert et al., 2018): the coherent motion in each facial region.

Direction bin k is centred on k x 30 degrees: 0 is right, 3 down, 6 left and 9 up in the image.
"""

import math

import numpy as np
from numba import njit

from occaware.core.arrays import Array
from occaware.core.regions import region_polygons
from occaware.media.opencv import cv2
from occaware.motion.settings import LMPSettings

BINS = 12
_LAYERS, _LAYER_STEP, _SMALLEST, _LARGEST = 50, 0.2, 0.01, 10.0
_MIN_PATCHES = 4


@njit(cache=True, nogil=True)
def direction_histogram(patch: Array) -> Array:
    """D for a (height, width, 2) patch of flow. Counts are in percent of the patch's pixels."""
    counts, top = np.zeros((_LAYERS, BINS), np.int32), 0
    for y in range(patch.shape[0]):
        for x in range(patch.shape[1]):
            u, v = patch[y, x, 0], patch[y, x, 1]
            magnitude = math.sqrt(u * u + v * v)
            if _SMALLEST <= magnitude <= _LARGEST:
                layer = min(int(magnitude / _LAYER_STEP + 1e-5), _LAYERS - 1)
                counts[layer, round(math.atan2(v, u) * BINS / (2 * math.pi)) % BINS] += 1
                top = max(top, layer)
    histogram, percent = np.zeros(BINS), 100 / (patch.shape[0] * patch.shape[1])
    for direction in range(BINS):
        nested = 0
        for layer in range(top, -1, -1):
            nested += counts[layer, direction]
            share = nested * percent
            histogram[direction] += 100 if share > 66 else 10 if share > 33 else 1 if share > 10 else 0
    return histogram


@njit(cache=True, nogil=True)
def main_directions(histogram: Array, min_energy: float, max_span: int, run_percent: float) -> Array:
    """What a patch keeps of D: the narrow runs around its three largest bins. Zeros if incoherent."""
    kept, floor = np.zeros(BINS), histogram.max() * run_percent / 100
    if histogram.max() < min_energy:
        return kept
    for peak in np.argsort(-histogram)[:3]:
        if histogram[peak] >= floor:
            start = end = peak
            while end - start < max_span and histogram[(start - 1) % BINS] >= floor:
                start -= 1
            while end - start < max_span and histogram[(end + 1) % BINS] >= floor:
                end += 1
            if end - start < max_span:
                for direction in range(start, end + 1):
                    kept[direction % BINS] = histogram[direction % BINS]
    return kept


@njit(cache=True, nogil=True)
def _bhattacharyya(a: Array, b: Array) -> float:
    overlap = 0.0
    for direction in range(BINS):
        overlap += math.sqrt(a[direction] * b[direction])
    return math.sqrt(max(0.0, 1 - overlap / (math.sqrt(a.sum() * b.sum()) + 1e-12)))


@njit(cache=True, nogil=True)
def _grow(
    flow: Array,
    corners: Array,
    usable: Array,
    side: int,
    max_distance: float,
    min_energy: float,
    max_span: int,
    run_percent: float,
) -> Array:
    """One region's histogram, from its square lattice of patch corners, starting in the middle."""
    width = len(usable)
    steps = width // 2
    histograms, known = np.zeros((width, width, BINS)), np.zeros((width, width), np.bool_)
    accepted = np.zeros((width, width), np.bool_)
    total = np.zeros(BINS)
    queue, head = [(steps, steps, 0)], 0
    while head < len(queue):
        row, column, depth = queue[head]
        head += 1
        if depth == 0:
            x, y = corners[row, column]
            histograms[row, column] = direction_histogram(flow[y : y + side, x : x + side])
            accepted[row, column] = True
        kept = main_directions(histograms[row, column], min_energy, max_span, run_percent)
        total += kept
        if depth == steps or not kept.any():
            continue
        for i in range(row - 1, row + 2):
            for j in range(column - 1, column + 2):
                if usable[i, j] and not accepted[i, j]:
                    if not known[i, j]:
                        x, y = corners[i, j]
                        histograms[i, j], known[i, j] = (
                            direction_histogram(flow[y : y + side, x : x + side]),
                            True,
                        )
                    if _bhattacharyya(histograms[i, j], histograms[row, column]) <= max_distance:
                        accepted[i, j] = True
                        queue.append((i, j, depth + 1))
    return total if len(queue) >= _MIN_PATCHES else np.zeros(BINS)


def skin_mask(points: Array, shape: tuple[int, ...]) -> Array:
    """Inside the face, and out of the eyes and the inner mouth."""
    mask: Array = np.zeros(shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(np.vstack(region_polygons(points)).round().astype(np.int32)), 1)
    for hole in (points[36:42], points[42:48], points[60:68]):
        cv2.fillPoly(mask, [hole.round().astype(np.int32)], 0)
    return mask > 0


class MotionPatterns:
    """The patches of one levelled face, ready for the flow between any two of its frames."""

    def __init__(self, points: Array, shape: tuple[int, ...], settings: LMPSettings) -> None:
        self._settings = settings
        side = settings.patch_percent / 100 * np.linalg.norm(points[16] - points[0])
        self._side = max(2, round(side))
        offsets = np.arange(-settings.steps, settings.steps + 1) * self._side * (1 - settings.overlap)
        starts = np.array([polygon.mean(0) for polygon in region_polygons(points)])
        centres = starts[:, None, None] + np.stack(np.meshgrid(offsets, offsets), -1)
        limit = np.array(shape[1::-1]) - self._side
        self._corners = (centres - (self._side - 1) / 2).round().astype(np.int64).clip(0, limit)
        x, y = np.moveaxis(self._corners + self._side // 2, -1, 0)
        self._usable = skin_mask(points, shape)[y, x]

    def __call__(self, flow: Array) -> Array:
        """(height, width, 2) float32 flow to (25, BINS)."""
        s = self._settings
        limits = (float(s.max_distance), float(s.min_energy), s.max_span, float(s.run_percent))
        regions = zip(self._corners, self._usable, strict=True)
        return np.array([_grow(flow, corners, usable, self._side, *limits) for corners, usable in regions])
