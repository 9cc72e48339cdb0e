"""Turns the teacher's signals for the training faces into soft labels.

python benchmarks/soft_labels.py FACES_FOLDER soft_labels.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# The signal below which the set's label is 0, and above which it is 1.
THRESHOLDS = {
    "AU01": (0.30, 0.60),
    "AU02": (0.35, 0.60),
    "AU04": (0.15, 0.42),
    "AU05": (0.03, 0.075),
    "AU06": (0.20, 0.42),
    "AU12": (0.25, 0.50),
    "AU17": (0.10, 0.40),
    "AU25": (0.02, 0.045),
    "AU26": (0.07, 0.20),
    "AU43": (0.35, 0.58),
}
UPPER_FACE = ["AU01", "AU02", "AU04", "AU05", "AU06", "AU43"]

folder, output = map(Path, sys.argv[1:])
faces = pd.read_csv(folder / "manifest.csv", index_col="image").query("split == 'train'")
signals = pd.read_csv(folder / "teacher_scores.csv", index_col="image").loc[faces.index]
soft = pd.DataFrame(index=faces.index)
for au, (low, high) in THRESHOLDS.items():
    # On a square-root scale, since the signals crowd near 0. The thresholds map to 0.18 and 0.82.
    place = (np.sqrt(signals[au].clip(0)) - np.sqrt(low)) / (np.sqrt(high) - np.sqrt(low))
    soft[au] = 1 / (1 + np.exp(-3 * (place - 0.5)))
    soft.loc[(signals[au] > high) & faces[au].isna(), au] = (
        np.nan
    )  # ruled out by a smile, open lips or a turn
soft.loc[faces["sunglasses"] != 0, UPPER_FACE] = np.nan
soft[faces["yaw"].abs() > 45] = np.nan
soft.to_csv(output, float_format="%.4f")
