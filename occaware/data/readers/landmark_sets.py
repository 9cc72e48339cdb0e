"""FaceSynthetics and 300W, for the face part model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.data.manifest import VISIBLE, Manifest
from occaware.data.readers.tree import IMAGE, Tree
from occaware.media.progress import track

# Segmentation classes: hair, glasses, headwear and facewear hide a landmark, and 255 is "ignore".
# A clear lens has the class of what lies behind it.
_VISIBILITY = {13: 0.0, 16: 0.0, 17: 0.0, 18: 0.0, 255: np.nan}


def landmark_columns(points: Array, path: Path) -> dict[str, float]:
    if len(points) not in (68, 70):
        raise OccawareError(f"{path}: has {len(points)} points, not 68 or 70")
    return {
        f"{axis}_{i}": value
        for axis, values in zip("xy", points.T, strict=True)
        for i, value in enumerate(values)
    }


def _images_by_stem(tree: Tree) -> dict[str, str]:
    return {path.rpartition(".")[0]: path for path, _ in tree.find(f"[^/]+{IMAGE}")}


def read_face_synthetics(root: Path) -> Manifest:
    tree, rows = Tree(root), []
    images = _images_by_stem(tree)
    for path, _ in track(tree.require(r"\d+_ldmks\.txt", "000123_ldmks.txt"), "Reading landmarks"):
        stem, points = path.rpartition("_")[0], tree.numbers(path, 2)
        row = {"image": images.get(stem, f"{stem}.png"), **landmark_columns(points, root / path)}
        classes = np.full(len(points), 255)
        if segmentation := images.get(f"{stem}_seg"):
            with Image.open(root / segmentation) as file:  # class numbers, not colours
                x, y = points.round().astype(int).clip(0, np.array(file.size) - 1).T
                classes = np.atleast_3d(np.asarray(file))[y, x, 0]
        rows.append(
            row | {name: _VISIBILITY.get(c, 1.0) for name, c in zip(VISIBLE, classes.tolist(), strict=False)}
        )
    return Manifest(pd.DataFrame(rows), root, root)


def read_300w(root: Path) -> Manifest:
    tree, rows = Tree(root), []
    images = _images_by_stem(tree)
    for path, _ in tree.require(r"[^/]+\.pts", "image_0001.pts"):
        stem = path.rpartition(".")[0]
        pairs = [row for row in tree.words(path) if re.match(r"[-\d.]", row[0])]
        points = tree.numbers(path, 2, pairs) - 1  # the files count pixels from 1
        # HELEN and AFW number one person's photos, and dlib's copy adds a mirror image of each.
        subject = re.sub(r"((?<=\d{6})_\d)?(_mirror)?$", "", stem, flags=re.IGNORECASE)
        rows.append(
            {
                "image": images.get(stem, f"{stem}.jpg"),
                "subject": subject,
                **landmark_columns(points, root / path),
            }
        )
    return Manifest(pd.DataFrame(rows), root, root)
