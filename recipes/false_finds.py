"""Cuts out what the shipped detector nearly takes for a face in pictures that hold none.

The landmark confidence is the detector's second check, and learns from these what to refuse.
"""

import argparse
from pathlib import Path

import numpy as np

from occaware.analysis.yunet import FIVE_POINTS, YuNetNetwork, strongest
from occaware.core.alignment import CHIP_SIZE, Alignment
from occaware.media.chips import cut_chip
from occaware.media.images import IMAGE_SUFFIXES, list_files, read_image, shrunk, write_image
from occaware.media.storage import WEIGHTS

SCALES = (1.0, 0.5, 0.25)
LEAST_SCORE = 0.12
SMALLEST_CHIP = 20  # pixels
PER_PICTURE, COUNT = 4, 700
WIDTH = 1.25  # chips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="the folder `empty` of gather_scenes.py")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    network, finds = YuNetNetwork(WEIGHTS / "yunet.onnx"), []
    for path in list_files(arguments.scenes, IMAGE_SUFFIXES):
        image = read_image(path)
        by_scale = [network(shrunk(image, scale), LEAST_SCORE) / [*[scale] * 14, 1] for scale in SCALES]
        rows = strongest(np.vstack(by_scale))
        places = Alignment.fit(rows[:, 4:14].reshape(-1, 5, 2), FIVE_POINTS)
        for row in np.flatnonzero(2 * places.scale >= SMALLEST_CHIP)[:PER_PICTURE]:
            chip = cut_chip(image, places[row].zoomed_out(WIDTH), round(WIDTH * CHIP_SIZE))
            finds.append((rows[row, -1], f"{path.stem}-{row}.jpg", chip))
    for _, name, chip in sorted(finds, key=lambda find: -find[0])[:COUNT]:
        write_image(arguments.output / name, chip)


if __name__ == "__main__":
    main()
