"""Noticing that the picture at a face's place has changed at a stroke, as at a cut or when tiles move.

A patch is 16 x 16 pixels of a head and its surroundings. It is only compared with the next one at the
same track, and is far too coarse to recognise anyone by.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occaware.core.alignment import CHIP_FACE, Alignment
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.landmarks import COUNT
from occaware.media.opencv import cv2

_GRID = np.stack(np.meshgrid(np.linspace(-0.85, 0.85, 16), np.linspace(-1.4, 1.3, 16)), -1).reshape(-1, 2)
_NEAREST_LANDMARK = np.linalg.norm(_GRID[:, None] - CHIP_FACE, axis=-1).argmin(1)
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset keeps noise in shadows small
_COLOUR_WEIGHT = 3.0
_CHANNEL_MEAN = np.full(3, 1 / 3, np.float32)
_SLIGHT = 0.05
_ENOUGH_PIXELS = 90  # that both patches show


@dataclass(frozen=True, eq=False)
class Patches(ArrayBatch):
    pixels: Array  # (n, 256, 3) uint8
    visibility: Array  # (n, 70)

    @classmethod
    def at(cls, image: Array, places: Alignment, visibility: Array) -> Self:
        x, y = places.to_image(_GRID).transpose(2, 0, 1).astype(np.float32, order="C")
        return cls(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), visibility)

    @classmethod
    def unseen(cls, count: int) -> Self:
        return cls(np.zeros((count, len(_GRID), 3), np.uint8), np.zeros((count, COUNT), np.float32))

    def change(self, other: Patches) -> Array:
        """Between patches that broadcast: about 0.03 for one head in motion, and 0.2 for two people.

        It is the median over the uncovered pixels, less any change of exposure, or NaN if those are few.
        """
        ratios = _LOG_LEVELS.take(other.pixels) - _LOG_LEVELS.take(self.pixels)
        overall = np.abs(ratios).sum((-2, -1)) / (3 * len(_GRID))
        if overall.max(initial=0) < _SLIGHT:  # as from nearly every frame to the next
            return np.asarray(overall)
        shown = (np.minimum(self.visibility, other.visibility) > 0.5).take(_NEAREST_LANDMARK, -1)
        counts = shown.sum(-1, keepdims=True)
        light = ratios @ _CHANNEL_MEAN
        colour = np.abs(ratios - light[..., None]) @ _CHANNEL_MEAN

        def median(values: Array) -> Array:  # np.nanmedian takes ten times as long
            return np.take_along_axis(np.sort(np.where(shown, values, 99)), counts // 2, -1)

        changes = median(np.abs(light - median(light)) + _COLOUR_WEIGHT * colour)
        return np.where(counts >= _ENOUGH_PIXELS, changes, np.nan)[..., 0]
