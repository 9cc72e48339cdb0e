"""Lowers the soft labels of groups in which a teacher finds an AU too often: FOLDER OUTPUT.csv.

A teacher takes low-set brows for AU04, and high-set ones for AU01. Where a group's upper tail lies above that
of all faces, it is shifted down to it, so the next model learns that a shape common there is a face at rest.
No group is shifted up, which would invent AUs.
"""

import sys
from pathlib import Path

import pandas as pd
from label_faces import NAMES, WELL_READ
from scipy.special import expit, logit

TAIL = 0.85  # a quantile


def main(folder: Path, output: Path) -> None:
    soft = pd.read_csv(folder / "soft.csv", index_col="image")
    faces = pd.read_csv(
        folder / "manifest.csv", index_col="image", usecols=["image", "split", "race", "gender"]
    )
    aus = [au for au in NAMES if au not in WELL_READ]
    logits, groups = logit(soft[aus].clip(1e-4, 1 - 1e-4)), faces["race"] + " " + faces["gender"]
    training = logits[faces["split"] == "train"]
    excess = training.groupby(groups).quantile(TAIL) - training.quantile(TAIL)
    soft[aus] = expit(logits - excess.loc[groups].to_numpy().clip(min=0))
    soft.to_csv(output, float_format="%.4f")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
