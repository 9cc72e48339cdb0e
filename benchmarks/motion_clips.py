"""CK+'s first and last frames as two-frame clips, with manifests that `experiment=lmp_svm` reads."""

import shutil
from pathlib import Path

import pandas as pd

from occaware.core.errors import OccawareError
from occaware.core.facs import EXPRESSIONS

POSES = ("neutral", "apex")


def write_clips(ckplus: Path, folder: Path) -> None:
    """Writes `all.csv`, `val.csv` and `test.csv`. Contempt, and an apex with no first frame, are left out."""
    if not (labels := ckplus / "labels.csv").is_file():
        raise OccawareError(f"{labels}: not found; SETS is the folder that holds ckplus/")
    frames = pd.read_csv(labels).rename(columns={"sequence": "clip"})
    about = ["clip", "subject", "expression", "split"]
    pairs = frames.pivot(index=about, columns="pose", values="image").dropna().reset_index()
    pairs = pairs[pairs["expression"].isin(EXPRESSIONS)]
    for pair in pairs.to_dict("records"):
        (folder / pair["clip"]).mkdir(parents=True, exist_ok=True)
        for number, pose in enumerate(POSES):
            # With its date, which the descriptors' cache goes by.
            shutil.copy2(ckplus / pair[pose], folder / pair["clip"] / f"{number}.png")
    for name, rows in [("all", pairs), *pairs.groupby("split")]:
        rows[about].to_csv(folder / f"{name}.csv", index=False)
