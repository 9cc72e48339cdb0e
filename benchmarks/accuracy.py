"""The shipped model on model-labelled test faces, clean and occluded, through `Analyzer`."""

import subprocess

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import OCCAWARE
from occaware import Analyzer
from occaware.analysis.locator import Locator
from occaware.core.facs import PARTS
from occaware.core.landmarks import COLUMNS, part_means
from occaware.data.clips import Clip
from occaware.motion.descriptors import describe, level_clip
from occaware.motion.settings import LMPSettings
from occaware.training import metrics

AUS = ["AU06", "AU12", "AU25", "AU26"]  # those that the teacher reads well
VISIBILITY = [f"{part}_visibility" for part in PARTS]


def points_of(table):
    return table.reindex(columns=COLUMNS).to_numpy(float).reshape(-1, 2, 70).swapaxes(1, 2)


def landmark_error(found, truth):
    """A face with no landmarks is left out, and counted in `fitted`."""
    error = np.nanmean(np.linalg.norm(points_of(found) - truth, axis=-1)[found["x_0"].notna()], 1)
    return (error / np.linalg.norm(truth[:, 45] - truth[:, 36], axis=-1)[found["x_0"].notna()]).mean()


def run(material, scratch, options):
    data = material / "data"
    occluded_faces(data, scratch)
    london(data)
    profiles = Analyzer(detector="none").analyze(sorted(data.glob("faces/profiles/*[79].jpg")))
    answered = profiles.filter(like="_present").notna().any(axis=1)
    print(f"held-out profiles with any answer: {answered.mean():.3f}")
    mouth = Analyzer().analyze(data / "clips/eat.mkv")["mouth_visibility"]
    print(
        f"eat.mkv, mouth visibility: first {mouth.iloc[0]:.2f}, lowest {mouth.min():.2f}, "
        f"last {mouth.iloc[-1]:.2f}"
    )


def occluded_faces(data, scratch):
    table = pd.read_csv(data / "faces/manifest.csv").query("split == 'test'").copy()
    table.assign(image=f"{data}/faces/" + table["image"]).to_csv(scratch / "test.csv", index=False)
    held_out = [
        f"occlusion.held_out.mask={data}/masks/[ck]*.png",
        f"occlusion.held_out.hand={data}/hands/*[13579].png",
    ]
    conditions = "occlusion.test=[none,sunglasses,hand,mask,mask_cutouts,hand_cutouts]"
    source = ["data=manifest", f"data.path={scratch / 'test.csv'}"]
    subprocess.run(
        [*OCCAWARE, "occlude", *source, conditions, *held_out, f"output={scratch / 'o'}"], check=True
    )
    analyzer, rows = Analyzer(detector="none", landmarks=True), {}
    for condition, truth in pd.read_csv(scratch / "o/manifest.csv").groupby("occluder", sort=False):
        files = [scratch / "o" / name for name in truth["image"]]
        found = analyzer.analyze(files)
        labels, probabilities = truth[AUS].to_numpy(), found[AUS].fillna(0).to_numpy()
        visible = part_means(truth.filter(like="visible_").to_numpy(), PARTS)
        flagged, told = found[VISIBILITY].to_numpy() < 0.5, found.filter(like="_present").notna()
        rows[condition] = {
            "fitted": found["x_0"].notna().mean(),
            "PR-AUC": float(metrics.defined_mean(metrics.pr_auc(probabilities, labels))),
            "landmark error": landmark_error(found, points_of(truth)),
            "covered flagged": flagged[visible <= 0.301].mean(),
            "uncovered flagged": flagged[visible >= 0.899].mean(),
        }
        for name, numbers in {"brows": (1, 2, 4), "eyes": (5, 43), "mouth": (12, 17, 25, 26)}.items():
            rows[condition][f"{name} answered"] = (
                told[[f"AU{n:02d}_present" for n in numbers]].any(axis=1).mean()
            )
        if condition == "none":
            print(f"eyes flagged behind real sunglasses: {flagged[truth['sunglasses'] == 1, :2].mean():.3f}")
            for race, members in truth.groupby("race").indices.items():
                print(
                    f"uncovered parts flagged, {race}: "
                    f"{flagged[members][visible[members] >= 0.899].mean():.4f}"
                )
    print(pd.DataFrame(rows).round(4).to_string())


def london(data):
    index = pd.read_csv(data / "london/index.csv")
    found = Analyzer(landmarks=True).analyze([data / "london" / name for name in index["image"]])
    neutral = index["pose"] == "neutral"
    print(f"London landmark error: {landmark_error(found[neutral], points_of(index[neutral])):.4f}")
    print(f"London AU12, smiling against neutral: ROC AUC {roc_auc_score(~neutral, found['AU12']):.3f}")
    locator, settings = Locator("yunet"), LMPSettings(3, 0.5, 0.75, 100, 4, 5, 4, 30, True)
    pairs = index.sort_values("pose").groupby("subject")["image"]
    clips = [
        level_clip(Clip("", tuple(data / "london" / n for n in names)), locator, settings)
        for _, names in pairs
    ]
    for occlusion, wanted in {
        "none": {19: [7, 8], 22: [10, 11]},
        "lower_face": {12: [8, 9, 10], 13: [8, 9, 10]},
    }.items():
        total = sum(describe(clip, occlusion, settings) for clip in clips)
        for region, bins in wanted.items():
            print(
                f"London motion, {occlusion}, region {region}: "
                f"{total[region - 1, bins].sum() / total[region - 1].sum():.2f} in bins {bins}"
            )
