"""DISFA (videos) and DISFA+ (frames). An intensity of 2 or more counts as present."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from occaware.core.errors import OccawareError
from occaware.core.targets import MAX_INTENSITY, intensity_column
from occaware.data.manifest import Manifest
from occaware.data.readers.folds import DISFA_PLUS_PARTS, with_fold
from occaware.data.readers.tree import IMAGE, Tree


def _columns(number: str, intensities: pd.Series, path: Path) -> dict[str, pd.Series]:
    """One AU's presence and intensity."""
    if not intensities.between(0, MAX_INTENSITY).all() or intensities.index.has_duplicates:
        raise OccawareError(f"{path}: needs one intensity from 0 to 5 for each frame")
    au = f"AU{int(number):02d}"
    return {au: (intensities >= 2).astype("float32"), intensity_column(au): intensities.astype("float32")}


def read_disfa(root: Path, fold: int, stride: int) -> Manifest:
    tree = Tree(root)
    found = tree.require(r"(left|right)_?video_?(sn\d+)[^/]*\.(?:avi|mp4|mov|mkv)", "LeftVideoSN001_comp.avi")
    videos = {
        match[2].upper(): path for path, match in sorted(found, key=lambda f: f[1][1].lower() == "left")
    }
    labels: dict[str, dict[str, pd.Series]] = defaultdict(dict)
    for path, match in tree.require(r"(sn\d+)_au(\d+)\.txt", "ActionUnit_Labels/SN001/SN001_au12.txt"):
        frames, values = tree.numbers(path, 2).T
        labels[match[1].upper()] |= _columns(
            match[2], pd.Series(values, tree.frames(path, frames) - 1), root / path
        )
    tables = [
        pd.DataFrame(columns)
        .iloc[::stride]
        .reset_index(names="frame")
        .assign(subject=subject, image=videos.get(subject, f"LeftVideo{subject}_comp.avi"))
        for subject, columns in labels.items()
    ]
    return Manifest(with_fold(pd.concat(tables, ignore_index=True), fold), root, root)


def read_disfa_plus(root: Path, fold: int, stride: int) -> Manifest:
    tree = Tree(root)
    frames = tree.require(rf"(sn\d+)/([^/]+)/([^/]+{IMAGE})", "Images/SN001/A1_AU1_TrailNo_1/000.jpg")
    # Some copies also hold cropped or annotated frames; those under Images win.
    frames.sort(key=lambda found: "images/" in found[0].lower())
    images = {tuple(part.upper() for part in match.groups()): path for path, match in frames}
    labels: dict[tuple[str, str], dict[str, pd.Series]] = defaultdict(dict)
    for path, match in tree.require(r"(sn\d+)/([^/]+)/au(\d+)\.txt", "Labels/SN001/A1_AU1_TrailNo_1/AU4.txt"):
        rows = tree.words(path)
        values = pd.Series(tree.numbers(path, 1, [row[1:] for row in rows])[:, 0], [row[0] for row in rows])
        labels[match[1].upper(), match[2]] |= _columns(match[3], values, root / path)
    tables = []
    for (subject, trial), columns in labels.items():
        table = pd.DataFrame(columns).iloc[::stride]
        paths = [
            images.get((subject, trial.upper(), name.upper()), f"Images/{subject}/{trial}/{name}")
            for name in table.index
        ]
        tables.append(table.assign(image=paths, subject=subject, trial=trial))
    return Manifest(with_fold(pd.concat(tables, ignore_index=True), fold, DISFA_PLUS_PARTS), root, root)
