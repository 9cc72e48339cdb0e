"""CK+: the FACS labels of each clip's last frame, and the clips with an expression label."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.errors import OccawareError
from occaware.core.facs import DEFAULT_AUS
from occaware.core.targets import MAX_INTENSITY, intensity_column
from occaware.data.clips import Clip
from occaware.data.manifest import Manifest
from occaware.data.readers.landmark_sets import landmark_columns
from occaware.data.readers.tree import IMAGE, Tree

_FRAME = r"((s\d+)_\d+)_\d+"  # groups: the clip, and its subject
_EMOTIONS = {1: "anger", 3: "disgust", 4: "fear", 5: "happiness", 6: "sadness", 7: "surprise"}


def _by_frame(tree: Tree, ending: str) -> dict[str, str]:
    return {match[1].upper(): path for path, match in tree.find(f"({_FRAME}){ending}")}


def read_ckplus(root: Path) -> Manifest:
    tree = Tree(root)
    images, landmarks = _by_frame(tree, IMAGE), _by_frame(tree, r"_landmarks\.txt")
    rows, coded = [], set(DEFAULT_AUS)
    for path, match in tree.require(rf"({_FRAME})_facs\.txt", "FACS/S005/001/S005_001_00000011_facs.txt"):
        frame = match[1].upper()
        codes = tree.numbers(path, 2)
        if ((codes[:, 1] < 0) | (codes[:, 1] > MAX_INTENSITY)).any():
            raise OccawareError(f"{root / path}: has an intensity outside 0 to {MAX_INTENSITY}")
        listed = {f"AU{number:02.0f}": intensity for number, intensity in codes}
        points = (
            landmark_columns(tree.numbers(landmarks[frame], 2), root / landmarks[frame])
            if frame in landmarks
            else {}
        )
        rows.append(
            {"image": images.get(frame, f"{frame}.png"), "subject": match[3].upper(), **listed, **points}
        )
        coded |= listed.keys()
    table = pd.DataFrame(rows)
    grades = table.reindex(columns=sorted(coded)).astype("float32")
    present = grades.notna().astype("float32")
    # A listed AU is present even at 0, which means that no intensity was coded. An unlisted one is absent.
    intensities = grades.replace(0, np.nan).where(grades.notna(), 0).rename(columns=intensity_column)
    rest = table.drop(columns=grades.columns, errors="ignore")
    return Manifest(pd.concat([rest, present, intensities], axis=1), root, root)


def read_ckplus_clips(root: Path, labelled_only: bool = True) -> list[Clip]:
    """`labelled_only` keeps the clips of the six basic expressions."""
    tree = Tree(root)
    frames, landmarks = defaultdict(list), _by_frame(tree, r"_landmarks\.txt")
    for path, match in tree.require(_FRAME + IMAGE, "cohn-kanade-images/S005/001/S005_001_00000001.png"):
        frames[match[1].upper()].append(root / path)
    labels = {}
    for path, match in tree.find(rf"{_FRAME}_emotion\.txt"):
        if (code := tree.numbers(path, 1)).size:
            labels[match[1].upper()] = _EMOTIONS.get(int(code[0, 0]), "")
    if labelled_only and not labels:
        raise OccawareError(f"{root}: holds no label like Emotion/S005/001/S005_001_00000011_emotion.txt")
    clips = []
    for name, files in frames.items():
        if labels.get(name) or not labelled_only:
            first = landmarks.get(files[0].stem.upper())
            hint = tree.numbers(first, 2) if first else None
            clips.append(Clip(name, tuple(files), name.partition("_")[0], labels.get(name, ""), hint))
    return clips
