"""Runs MediaPipe Face Landmarker on FairFace crops: MODEL FACES.csv OUTPUT.csv.

It needs its own Python, with mediapipe 0.10.21 and pandas. A face that it cannot fit is left out.
"""

import sys
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np
import pandas as pd
from mediapipe.tasks.python import BaseOptions, vision

MARGIN = 56  # pixels; the crops are too tight for its detector
# fmt: off
MESH_VERTICES = [  # in iBUG-68 order, then the pupils
    127, 234, 177, 215, 172, 136, 149, 148, 152, 377, 378, 365, 397, 435, 401, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 195, 4, 240, 97, 2, 326, 460,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87, 468, 473,
]
# fmt: on


def read_face(landmarker: vision.FaceLandmarker, path: Path) -> dict[str, float]:
    """Landmarks in pixels, blendshape scores, and the head's rotation with y up."""
    rgb = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
    padded = cv2.copyMakeBorder(rgb, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
    found = landmarker.detect(mp.Image(mp.ImageFormat.SRGB, padded))
    if not found.face_landmarks:
        return {}
    mesh = np.array([(point.x, point.y) for point in found.face_landmarks[0]])
    points = mesh[MESH_VERTICES] * padded.shape[1::-1] - 0.5 - MARGIN
    rotation = found.facial_transformation_matrixes[0][:3, :3]
    return {
        **{f"{'xy'[axis]}_{i}": value for (axis, i), value in np.ndenumerate(points.T)},
        **{shape.category_name: shape.score for shape in found.face_blendshapes[0]},
        **{f"rotation_{i}": value for i, value in enumerate(rotation.flat)},
    }


def main(model: Path, faces: Path, output: Path) -> None:
    options = vision.FaceLandmarkerOptions(
        BaseOptions(str(model)), output_face_blendshapes=True, output_facial_transformation_matrixes=True
    )
    table = pd.read_csv(faces, usecols=["image", "split", "age", "gender", "race"])
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        read = pd.DataFrame([read_face(landmarker, faces.parent / name) for name in table["image"]])
    table["image"] = [str(faces.parent.resolve() / name) for name in table["image"]]
    table.join(read).dropna(subset="x_0").to_csv(output, index=False, float_format="%.4f")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
