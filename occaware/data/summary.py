"""Preparing a data set by itself, and saying what it holds."""

import pandas as pd

from occaware.data.settings import DataSettings
from occaware.data.sources import load_faces
from occaware.data.splits import SPLITS, people_of
from occaware.data.store import FaceSet
from occaware.reports.terminal import table_text


def describe_faces(faces: FaceSet) -> str:
    counts = {}
    for split in SPLITS:
        rows = faces.table[faces.table["split"] == split]
        labels = {au: f"{int(rows[au].sum())}/{rows[au].count()}" for au in faces.aus}
        counts[split] = {"faces": len(rows), "people": people_of(rows).nunique(), **labels}
    text = table_text("Faces per split, and positive/known labels per AU", pd.DataFrame(counts).T)
    if len(faces.skipped):
        reasons = "; ".join(
            f"{n}: {why}" for why, n in faces.skipped["reason"].value_counts().head(3).items()
        )
        text += f"\nSkipped {len(faces.skipped)} rows ({reasons}). All are listed in {faces.skipped_file}"
    return text


def prepare_data(data: DataSettings) -> None:
    print(describe_faces(load_faces(data)))
