"""Keys hands out of the Sign Language Digits Dataset's plain ground, as RGBA cut-outs with fingers up."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from occaware.core.arrays import Array
from occaware.media.images import IMAGE_SUFFIXES, list_files, read_image
from occaware.media.opencv import cv2

SIDE = 200  # twice the photos', for a smooth outline
PER_SIGN = 30


def key_out(photo: Array) -> tuple[Array, float]:
    """The RGBA cut-out of an RGB photo, and how cleanly it parts from the ground: 0 is not at all."""
    photo = cv2.resize(photo, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    red, _, blue = cv2.split(photo.astype(np.float32))
    warmth = ((red - blue) / (red + blue + 40) * 500 + 64).clip(0, 255).astype(np.uint8)
    threshold, _ = cv2.threshold(warmth, 0, 1, cv2.THRESH_OTSU)
    warm = warmth > threshold
    pieces, _ = ndimage.label(warm)
    hand = pieces == 1 + np.bincount(pieces.ravel(), minlength=2)[1:].argmax()
    # Nails and highlights are as pale as the ground, but unlike the gap in an O they are small.
    gaps, _ = ndimage.label(~hand)
    hand |= np.bincount(gaps.ravel())[gaps] < 120
    alpha = (cv2.GaussianBlur(hand.astype(np.float32), (0, 0), 1.5) * 2.5 - 1.25).clip(0, 1)
    cutout = np.dstack([photo, (255 * alpha).astype(np.uint8)])
    only_wrist_leaves = hand[-1].any() and not (hand[0].any() or hand[:, [0, -1]].any())
    if not only_wrist_leaves or (warm & ~hand).sum() > 0.01 * hand.sum():
        return cutout, 0.0
    gap = warmth[hand].mean() - warmth[~hand].mean()
    return cutout, float(gap / (warmth[hand].std() + warmth[~hand].std()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", type=Path, help="a copy of ardamavi/Sign-Language-Digits-Dataset")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for sign in range(10):
        photos = list_files(arguments.digits / "Dataset" / str(sign), IMAGE_SUFFIXES)
        if not photos:
            parser.error(f"{arguments.digits}: has no photos in Dataset/{sign}")
        keyed = {path.stem: key_out(read_image(path)) for path in photos}
        for name in sorted(keyed, key=lambda name: -keyed[name][1])[:PER_SIGN]:
            Image.fromarray(keyed[name][0]).save(arguments.output / f"{sign}_{name}.png")


if __name__ == "__main__":
    main()
