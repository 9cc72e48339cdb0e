"""Cutting a face's chip out of its picture."""

import math

import numpy as np

from occaware.core.alignment import CHIP_SIZE, Alignment
from occaware.core.arrays import Array
from occaware.media.opencv import cv2

_LEAST_STEP = 0.75  # pixels of the halved image between two of the chip


def cut_chip(image: Array, alignment: Alignment, size: int = CHIP_SIZE) -> Array:
    """(size, size, channels). The image's edge is repeated where the chip reaches past it."""
    centre, axis = alignment.coefficients.tolist()
    step = 2 * axis / size
    halvings = max(0, math.frexp(abs(step) / _LEAST_STEP)[1] - 1)
    shrink = 2**halvings
    if shrink > 1:  # sampling alone would alias
        reach = abs(axis.real) + abs(axis.imag) + 2 * shrink
        left, top = (max(0, int(c - reach) // shrink * shrink) for c in (centre.real, centre.imag))
        window = image[top : top + int(2 * reach) + 2 * shrink, left : left + int(2 * reach) + 2 * shrink]
        height, width = window.shape[0] // shrink, window.shape[1] // shrink
        if height and width:
            image = window[: height * shrink, : width * shrink]
            for _ in range(halvings):  # several times as fast as any other factor
                image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            centre = (centre - complex(left, top) - (shrink - 1) / 2 * (1 + 1j)) / shrink
            step /= shrink
    corner = centre - step * (size - 1) / 2 * (1 + 1j)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
