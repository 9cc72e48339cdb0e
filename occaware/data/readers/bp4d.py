"""BP4D and BP4D+ occurrence labels; 9 is unknown."""

from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.errors import OccawareError
from occaware.data.manifest import Manifest
from occaware.data.readers.folds import with_fold
from occaware.data.readers.tree import IMAGE, Tree


def read_bp4d(root: Path, fold: int, stride: int) -> Manifest:
    tree = Tree(root)
    frames = tree.require(rf"([fm]\d+)/(t\d+)/(\d+){IMAGE}", "F001/T1/2440.jpg")
    images = {(match[1].upper(), match[2].upper(), int(match[3])): path for path, match in frames}
    tables = []
    for path, match in tree.require(r"([fm]\d+)_(t\d+)\.csv", "AUCoding/AU_OCC/F001_T1.csv"):
        subject, task = match[1].upper(), match[2].upper()
        header, *rows = tree.words(path) or [[]]
        if not rows:
            raise OccawareError(f"{root / path}: has no labels")
        every = tree.numbers(path, len(header), rows)
        values, (frame_heading, *au_numbers) = every[::stride], tree.numbers(path, len(header), [header])[0]
        # By position: BP4D+ heads its frame column `1`, as it does AU1.
        aus = [f"AU{number:02.0f}" for number in au_numbers]
        if not np.isin(values[:, 1:], (0, 1, 9)).all():
            raise OccawareError(f"{root / path}: holds values other than 0, 1 and 9")
        labels = (
            pd.DataFrame(values[:, 1:], columns=aus, dtype="float32")
            .replace(9, np.nan)
            .dropna(how="all", axis=1)
        )
        numbers = tree.frames(path, values[:, 0]).tolist()
        # BP4D+ counts its labels from 1 and its images from 0. Some copies hold only the labelled
        # images, and others have them numbered again from 1.
        zero, before_first, last = (
            (subject, task, int(n)) in images for n in (0, every[:, 0].min() - 1, every[:, 0].max())
        )
        if frame_heading == 1 and before_first and (zero or not last):
            numbers = [number - 1 for number in numbers]
        paths = [images.get((subject, task, n), f"{subject}/{task}/{n}.jpg") for n in numbers]
        tables.append(labels.join(pd.DataFrame({"image": paths, "subject": subject, "task": task})))
    return Manifest(with_fold(pd.concat(tables, ignore_index=True), fold), root, root)
