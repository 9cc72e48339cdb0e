"""Writes the detector's manifest: the FairFace faces, and the even-numbered profiles for training.

No landmarks fit a profile, so it gets the mean face, squeezed into the box that OpenCV's YuNet gives it.
That is enough to cut it out, label it and hang a mask on it.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.landmarks import COLUMNS, MEAN_FACE
from occaware.media.images import list_files, read_image
from occaware.models.yunet import YuNet, read_original

PROFILE_REPEATS = 8
HELD_OUT_FACES = 600  # of val, and of test
FACE_BOX = np.array([(-0.79, -0.75), (0.79, 1.24)])  # from forehead to chin, in face units
SCALE, MARGIN, LEAST_SCORE = 0.4, 60, 0.7


def profile_landmarks(network: YuNet, image: Array) -> Array | None:
    """(70, 2) pixels, or None if the network is unsure of the face."""
    framed = np.pad(image, [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)])
    rows = network.find(framed, LEAST_SCORE, [SCALE])
    if len(rows) != 1:
        return None
    shares = (MEAN_FACE - FACE_BOX[0]) / (FACE_BOX[1] - FACE_BOX[0])
    return np.asarray(rows[0, :2] - MARGIN + shares * rows[0, 2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the folder with manifest.csv and profiles/")
    parser.add_argument("original", type=Path, help="face_detection_yunet_2023mar.onnx")
    parser.add_argument("output", type=Path, help="a .csv file")
    arguments = parser.parse_args()
    folder, network = arguments.faces.resolve(), read_original(arguments.original)
    faces = pd.read_csv(folder / "manifest.csv", usecols=["image", "split", *COLUMNS])
    faces = faces[(faces["split"] == "train") | (faces.groupby("split").cumcount() < HELD_OUT_FACES)]
    faces["image"] = f"{folder}/" + faces["image"]
    profiles = []
    for path in list_files(folder / "profiles", {".jpg"}, "*[02468].jpg"):
        if (points := profile_landmarks(network, read_image(path))) is not None:
            profiles.append([str(path), "train", *points.T.ravel().round(1)])
    repeated = pd.DataFrame(profiles * PROFILE_REPEATS, columns=["image", "split", *COLUMNS])
    pd.concat([faces, repeated]).to_csv(arguments.output, index=False)
    print(f"Wrote {len(faces):,} faces and {len(profiles)} profiles to {arguments.output}")


if __name__ == "__main__":
    main()
