"""Time and memory as the input grows. Needs 13 GB of free disk."""

import shutil
import sys

import numpy as np
import pandas as pd

from benchmarks.measuring import OCCAWARE, process, repeated, seconds, tiled_video
from occaware.core.facs import DEFAULT_AUS
from occaware.data.readers.emotionet import read_emotionet

READ_AN_EPOCH = """
import sys, torch
from occaware.data.batches import Batches, training_plans
from occaware.data.settings import DataSettings
from occaware.data.sources import load_faces
faces = load_faces(DataSettings("manifest", sys.argv[1], "yunet", None, 1, 1, 1, 0, None))
plans = training_plans(faces.rows("all"), ["none"], 256, 0, 0)
for batch in Batches(faces, plans).loader(torch.device("cpu")):
    pass
"""


def run(material, scratch, options):
    rng = np.random.default_rng(0)
    labels = np.full((950_000, 60), "999", object)
    labels[:, [int(au[2:]) - 1 for au in DEFAULT_AUS]] = rng.choice(
        ["0", "1", "999"], (950_000, 12), p=(0.8, 0.15, 0.05)
    )
    with (scratch / "dataFile_1000.txt").open("w") as file:
        file.writelines(
            f"http://a/N_{i}.jpg\thttp://b/{i}\t" + "\t".join(row) + "\n" for i, row in enumerate(labels)
        )
    print(f"950,000 EmotioNet rows: {seconds(lambda: read_emotionet(scratch, list(DEFAULT_AUS))):.1f} s")

    folder = material / "data/faces"
    table = pd.read_csv(folder / "manifest.csv", dtype=str).query("split == 'train'").drop(columns="split")
    table["image"] = f"{folder}/" + table["image"]
    for times in (1, 10):
        pd.concat([table] * times).to_csv(path := scratch / "faces.csv", index=False)
        cache = {"OCCAWARE_CACHE": str(scratch / "cache")}
        preparing = process(*OCCAWARE, "prepare", "data=manifest", f"data.path={path}", **cache)
        reading = process(sys.executable, "-c", READ_AN_EPOCH, path, **cache)
        print(
            "{:,} faces: prepare {:.0f} s, {:.0f} MB; open and read an epoch {:.0f} s, {:.0f} MB".format(
                len(table) * times, *preparing, *reading
            )
        )
        shutil.rmtree(scratch / "cache")

    piece = tiled_video(material, scratch / "piece.mp4", 300, 6, 5)
    for minutes in (1, 10):
        video = repeated(piece, scratch / "lecture.mp4", 6 * minutes, 10)
        taken, memory = process(*OCCAWARE, "predict", video, "--fps", "5", "-o", scratch / "out.csv")
        rows = pd.read_csv(scratch / "out.csv", usecols=["face_id", "box_x", "box_y"]).dropna()
        seats = (rows["box_x"] // 320 + 6 * (rows["box_y"] // 216)).groupby(rows["face_id"]).nunique()
        print(
            f"{minutes} min of 30 faces at --fps 5: {taken:.0f} s, {memory:.0f} MB, "
            f"{len(seats)} ids, {(seats > 1).sum()} swapped"
        )
