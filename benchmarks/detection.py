"""Faces found through `occaware predict`: in street photos, behind hands, and behind real occluders."""

import subprocess

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from benchmarks.measuring import OCCAWARE

WIDE_ENOUGH = 24  # pixels
LEAST_OVERLAP = 0.3  # intersection over union; our boxes start at the brows, and the set's at the hair


def run(material, scratch, options):
    figures = behind_hands(material / "data", scratch)
    if options.sets:
        figures |= crowds(options.sets / "crowds", scratch) | rafdb(options.sets / "rafdb", scratch)
    else:
        print("crowds and rafdb are left out: they need --sets")
    for name, share in figures.items():
        print(f"{name}: {share:.1%}")
    for name in ("brother.mkv", "eat.mkv"):
        ids = predict([material / "data/clips" / name], scratch)["face_id"]
        print(f"{name}, one person: {ids.nunique()} ids")


def predict(inputs, scratch):
    output = scratch / "found.parquet"
    subprocess.run([*OCCAWARE, "predict", *inputs, "-o", output], check=True, stdout=subprocess.DEVNULL)
    return pd.read_parquet(output)


def share_with_a_face(table):
    return table.groupby("input")["success"].max().mean()


def behind_hands(data, scratch):
    faces = pd.read_csv(data / "faces/manifest.csv").query("split == 'test'")
    faces.assign(image=f"{data}/faces/" + faces["image"]).to_csv(scratch / "test.csv", index=False)
    settings = ["data=manifest", f"data.path={scratch / 'test.csv'}", f"output={scratch / 'covered'}"]
    hands = ["occlusion.test=[hand_cutouts]", f"occlusion.held_out.hand={data}/hands/*[13579].png"]
    subprocess.run([*OCCAWARE, "occlude", *settings, *hands], check=True, stdout=subprocess.DEVNULL)
    found = predict([scratch / "covered/images"], scratch)
    return {"test faces behind the odd-numbered hands": share_with_a_face(found)}


def rafdb(folder, scratch):
    occluded = pd.read_csv(folder / "labels.csv").dropna(subset="occlusion")
    found = predict([folder / name for name in occluded["image"]], scratch)
    return {"rafdb, really occluded faces": share_with_a_face(found)}


def matches(true, found):
    """Row numbers, in pairs, of (n, 4) and (m, 4) corners that overlap."""
    a, b = true[:, None], found[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    overlap = shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared)
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    kept = overlap[rows, columns] >= LEAST_OVERLAP
    return rows[kept], columns[kept]


def crowds(folder, scratch):
    truth = pd.read_csv(folder / "labels.csv").assign(found=False)
    finds = predict([folder / name for name in truth["image"].unique()], scratch).query("success == 1")
    for name, boxes in truth.groupby("image"):
        ours = finds.loc[finds["input"] == str(folder / name), "box_x":"box_height"].to_numpy()
        corners = np.hstack([ours[:, :2], ours[:, :2] + ours[:, 2:]])
        rows, _ = matches(boxes[["xmin", "ymin", "xmax", "ymax"]].to_numpy(), corners)
        truth.loc[boxes.index[rows], "found"] = True
    wide = truth["xmax"] - truth["xmin"] >= WIDE_ENOUGH
    found = truth[wide].groupby("mask")["found"].mean()
    return {
        f"crowds, masked faces of {WIDE_ENOUGH} px and wider": found["with_mask"],
        f"crowds, bare faces of {WIDE_ENOUGH} px and wider": found["without_mask"],
        "crowds, narrower faces": truth.loc[~wide, "found"].mean(),
        "crowds, finds that match no box": 1 - truth["found"].sum() / len(finds),
    }
