"""CK+: the FACS labels of each clip's last frame, and the clips with an expression label."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from occaware.core.errors import OccawareError
from occaware.core.facs import DEFAULT_AUS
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
        # Every listed AU is present: an intensity of 0 means that none was coded.
        active = {f"AU{number:02.0f}": 1.0 for number in tree.numbers(path, 2)[:, 0]}
        points = (
            landmark_columns(tree.numbers(landmarks[frame], 2), root / landmarks[frame])
            if frame in landmarks
            else {}
        )
        rows.append(
            {"image": images.get(frame, f"{frame}.png"), "subject": match[3].upper(), **active, **points}
        )
        coded |= active.keys()
    table = pd.DataFrame(rows)
    labels = table.reindex(columns=sorted(coded)).fillna(0).astype("float32")
    return Manifest(table.drop(columns=labels.columns, errors="ignore").join(labels), root, root)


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
