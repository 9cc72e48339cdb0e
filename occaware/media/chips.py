"""Cutting a face's chip out of its picture."""

import numpy as np

from occaware.core.alignment import CHIP_SIZE, Alignment
from occaware.core.arrays import Array
from occaware.media.opencv import cv2


def cut_chip(image: Array, alignment: Alignment, size: int = CHIP_SIZE) -> Array:
    """(size, size, channels). The image's edge is repeated where the chip reaches past it."""
    centre, axis = alignment.coefficients.tolist()
    step = 2 * axis / size
    shrink = round(abs(step))
    if shrink > 1:  # sampling alone would alias
        reach = 1.5 * abs(axis)
        left, top = (max(0, int(c - reach) // shrink * shrink) for c in (centre.real, centre.imag))
        window = image[top : top + int(2 * reach) + shrink, left : left + int(2 * reach) + shrink]
        height, width = window.shape[0] // shrink, window.shape[1] // shrink
        if height and width:
            window = window[: height * shrink, : width * shrink]
            image = cv2.resize(window, (width, height), interpolation=cv2.INTER_AREA)
            centre = (centre - complex(left, top) - (shrink - 1) / 2 * (1 + 1j)) / shrink
            step /= shrink
    corner = centre - step * (size - 1) / 2 * (1 + 1j)
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
