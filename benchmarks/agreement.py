"""An AU model against people's labels, through `Analyzer`. An AU with no answer counts as absent.

python -m benchmarks.agreement MATERIAL SETS [NAME...] [--split val] [--checkpoint FILE]
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest, spearmanr
from sklearn.metrics import roc_auc_score

from benchmarks.detection import matches
from occaware import Analyzer
from occaware.core.alignment import Alignment, chip_pixels
from occaware.core.facs import parts_needed
from occaware.core.head_pose import ANGLES
from occaware.core.landmarks import COLUMNS, part_means
from occaware.data.manifest import VISIBLE
from occaware.data.reenactment.actor import Actor
from occaware.data.reenactment.face_model import read_face_model
from occaware.data.reenactment.fitting import Fitter
from occaware.data.reenactment.openings import Mouths
from occaware.media.chips import cut_chip
from occaware.media.images import read_image
from occaware.media.opencv import cv2
from occaware.training import metrics
from occaware.training.evaluation.resampling import People, interval, interval_text

ELEVEN = [f"AU{n:02d}" for n in (1, 2, 4, 5, 6, 9, 12, 17, 20, 25, 26)]
AT_REST = [au for au in ELEVEN if au != "AU25"]  # many people rest with parted lips
FEWEST_POSITIVES = 3  # for an F1 over the answered faces alone
WILD = [  # an AU, the expression that suggests it, and those that do not
    ("AU12", "happiness", ["anger", "fear", "sadness", "disgust"]),
    ("AU04", "anger", ["neutral"]),
    ("AU04", "sadness", ["neutral"]),
    ("AU09", "disgust", ["neutral"]),
    ("AU01", "surprise", ["neutral"]),
    ("AU20", "fear", ["happiness"]),
]


class Study:
    def __init__(self, material, sets, split, checkpoint):
        self.data, self.sets, self.split = material / "data", sets, split
        self.analyzers = {name: Analyzer(checkpoint, name, landmarks=True) for name in ("yunet", "none")}

    def read(self, pictures, detector="yunet"):
        """A row for each file or array: its largest face."""
        rows = [self.analyzers[detector].analyze(p).nlargest(1, "box_width") for p in pictures]
        return pd.concat([row if len(row) else row.reindex([0]) for row in rows], ignore_index=True)

    def read_files(self, files, detector="yunet"):
        table = self.analyzers[detector].analyze(files).sort_values("box_width", ascending=False)
        return table.drop_duplicates("input").set_index("input").loc[[str(f) for f in files]].reset_index()

    def labelled(self, name):
        table = pd.read_csv(self.sets / name / "labels.csv")
        return table.assign(file=[self.sets / name / image for image in table["image"]])

    def coded_frames(self):
        table = self.labelled("ckplus").query("split == @self.split")
        return table.dropna(subset="facs").reset_index(), table.query("pose == 'neutral'")

    def london_photos(self, pose):
        return sorted(self.data.glob(f"london/*{pose}.jpg"))


def present(table, aus):
    return table.reindex(columns=[f"{au}_present" for au in aus]).fillna(0).to_numpy(float)


def ckplus(study):
    apex, neutral = study.coded_frames()
    found, at_rest = study.read_files(list(apex["file"])), study.read_files(list(neutral["file"]))
    aus = [au for au in apex.filter(regex=r"^AU\d\d$") if au in found and found[au].notna().any()]
    labels, scores, decisions = apex[aus].to_numpy(), found[aus].fillna(0).to_numpy(), present(found, aus)
    with_rest = (
        np.vstack([scores, at_rest[aus].fillna(0)]),
        np.vstack([labels, np.zeros((len(at_rest), len(aus)))]),
    )
    table = pd.DataFrame(
        {
            "positives": labels.sum(0),
            "F1": metrics.f1(decisions, labels),
            "ROC AUC": [roc_auc_score(y, s) for y, s in zip(labels.T, scores.T, strict=True)],
            "calibration": metrics.calibration_error(scores, labels),
            "with first frames": metrics.calibration_error(*with_rest),
            "first frames": present(at_rest, aus).mean(0),
        },
        aus,
    )
    print(f"CK+ {study.split}, {len(apex)} coded frames\n{table.T.round(2).to_string()}")
    print("means over the eleven:", table.reindex(ELEVEN).mean().round(3).to_dict())
    columns = {"person": apex["subject"], "condition": "none"}
    for au, decision in zip(ELEVEN, present(found, ELEVEN).T, strict=True):
        columns |= {au: decision, f"{au}_decision": decision, f"{au}_label": apex[au]}
    print("mean F1:", interval_text(interval(People(apex["subject"]).mean_f1(pd.DataFrame(columns)))))
    print(f"first frames with an AU: {present(at_rest, AT_REST).any(1).mean():.3f} of {len(neutral)}")
    letters = apex["facs"].str.extractall(r"(\d+)([a-e])").droplevel(1)
    pairs = [
        (" abcde".index(letter), found[name][row])
        for row, number, letter in letters.itertuples()
        if (name := f"AU{int(number):02d}_intensity") in found
    ]
    print(f"intensity, {len(pairs)} coded letters: Spearman {spearmanr(pairs, nan_policy='omit')[0]:.2f}")


def covered(study):
    """The coded frames under each drawn occluder. Every AU is scored against the coders' label."""
    apex, _ = study.coded_frames()
    labels, clean = apex[ELEVEN].to_numpy(), present(study.read_files(list(apex["file"])), ELEVEN)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        apex[["subject", "split", *ELEVEN]].assign(image=apex["file"]).to_csv(folder / "f.csv", index=False)
        occlude = ["occlude", "data=manifest", f"data.path={folder / 'f.csv'}", f"output={folder / 'copy'}"]
        subprocess.run([sys.executable, "-m", "occaware", *occlude], check=True, capture_output=True)
        copy = pd.read_csv(folder / "copy/manifest.csv")
        found = study.read_files([folder / "copy" / name for name in copy["image"]])
    visible, rows = copy[VISIBLE].to_numpy(), {}
    is_covered = np.stack([part_means(visible, parts_needed(au)).max(-1) < 0.25 for au in ELEVEN], -1)
    answered = found[[f"{au}_present" for au in ELEVEN]].notna().to_numpy()
    for occluder in ("sunglasses", "hand", "mask"):
        own = (copy["occluder"] == occluder).to_numpy()
        assert (copy.loc[own, ELEVEN].to_numpy() == labels).all()
        decisions = present(found[own], ELEVEN)
        f1 = pd.Series(metrics.f1(decisions, labels), ELEVEN)
        where_answered = np.where(answered[own], labels, np.nan)
        where_answered[:, np.nansum(where_answered, 0) < FEWEST_POSITIVES] = np.nan
        rows[occluder] = {
            "F1 of AU01, 02, 04, 05": f1[ELEVEN[:4]].mean(),
            "F1 of AU12, 17, 20, 25, 26": f1[ELEVEN[6:]].mean(),
            "answered": answered[own].mean(),
            "F1 of the answers": metrics.defined_mean(metrics.f1(decisions, where_answered)),
            "the same, clean": metrics.defined_mean(metrics.f1(clean, where_answered)),
            "covered AUs answered": answered[own][is_covered[own]].mean(),
            **f1,
        }
    print(
        f"CK+ {study.split}, {len(apex)} coded frames\n{pd.DataFrame(rows, dtype=float).round(3).to_string()}"
    )


def london(study):
    neutral, smiling = (study.read_files(study.london_photos(pose)) for pose in ("neutral", "smiling"))
    on = present(neutral, AT_REST)
    print(
        f"neutral faces with an AU: {on.any(1).sum()} of {len(on)}",
        dict(zip(AT_REST, on.sum(0).tolist(), strict=True)),
    )
    print(f"AUs answered: {neutral[[f'{au}_present' for au in ELEVEN]].notna().to_numpy().mean():.3f}")
    rest, broad = neutral["AU12_intensity"], smiling["AU25_present"] == 1
    print(
        f"AU12 intensity at rest: mean {rest.mean():.2f}, most {rest.max():.2f}; {(rest < 0.5).sum()} < 0.5"
    )
    print(
        "smiles, by parted lips:",
        smiling["AU12_intensity"].groupby(broad).agg(["mean", "size"]).round(2).to_dict("index"),
    )


def steadiness(study):
    photos = [read_image(path) for path in study.london_photos("")]
    plain = study.read(photos)
    aus = plain.filter(regex=r"^AU\d\d$").columns
    for name, change in {
        "close-up": lambda p: cv2.resize(p[170:420, 160:380], None, fx=5, fy=5),
        "mirror image": lambda p: p[:, ::-1],
    }.items():
        moved = (study.read(map(change, photos))[aus] - plain[aus]).abs().max(axis=1)
        print(f"{name}: every AU within 0.15 for {(moved <= 0.15).mean():.3f}; median {moved.median():.3f}")
    answers = plain.filter(like="_present")
    for name, change in {
        "upside down": lambda p: p[::-1, ::-1],
        "sideways": np.rot90,
        **{
            f"{share:.0%} brightness": lambda p, s=share: (p * s).astype(np.uint8)
            for share in (0.05, 0.1, 0.25)
        },
        **{
            f"blur of {sigma} px": lambda p, s=sigma: cv2.GaussianBlur(p, (0, 0), s)
            for sigma in (3, 5, 8, 12)
        },
    }.items():
        given = study.read(map(change, photos[::3]))[answers.columns].set_axis(answers.index[::3])
        differing = (given.notna() & (given != answers[::3])).to_numpy().mean()
        print(f"{name}: answered {given.notna().to_numpy().mean():.3f}, differently {differing:.3f}")


def wild(study):
    table = study.labelled("rafdb")
    found, areas = study.read_files(list(table["file"]), "none"), []
    for au, suggesting, others in WILD:
        rows = table["expression"].isin([suggesting, *others])
        areas.append(roc_auc_score(table["expression"][rows] == suggesting, found[au][rows].fillna(0)))
    print(f"wild score {np.mean(areas):.3f}", np.round(areas, 2))


def pose(study):
    table = study.labelled("genki")
    errors = study.read_files(list(table["file"]))[list(ANGLES)] - table[list(ANGLES)]
    each = (errors - errors.median()).abs().mean()
    print(
        f"GENKI, {errors['yaw'].count()} of {len(table)} photos: {each.mean():.2f} degrees",
        each.round(2).to_dict(),
    )
    print("median offsets:", errors.median().round(1).to_dict())


def groups(study):
    faces = pd.read_csv(study.data / "faces/manifest.csv").query("split == 'val'").reset_index()
    aus = ["AU01", "AU02", "AU04", "AU17"]
    found = study.read_files([study.data / "faces" / name for name in faces["image"]], "none")
    on = pd.DataFrame(present(found, aus), columns=aus)

    def rate(column):
        low, high = binomtest(int(column.sum()), len(column)).proportion_ci(method="wilson")
        return f"{100 * column.mean():.1f} ({100 * low:.0f}-{100 * high:.0f})"

    members = {
        "all": on,
        **{name: some for key in ("race", "gender") for name, some in on.groupby(faces[key])},
    }
    print(
        pd.DataFrame(
            {name: {"faces": len(some), **some.apply(rate)} for name, some in members.items()}
        ).T.to_string()
    )
    print(
        "highest ratio to all faces:",
        (pd.DataFrame([m.mean() for m in members.values()]).max() / on.mean()).round(2).to_dict(),
    )


def size(study):
    apex, _ = study.coded_frames()
    photos = [read_image(path) for path in apex["file"]]
    width, rows = study.read(photos, "none")["box_width"].median(), {}
    for pixels in (16, 20, 24, 28, 32, 40, 56, 80):
        scale = pixels / width
        found = study.read(
            (cv2.resize(p, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for p in photos), "none"
        )
        labels = apex[ELEVEN].to_numpy()
        rows[pixels] = {
            "eye corners apart": np.hypot(
                found["x_45"] - found["x_36"], found["y_45"] - found["y_36"]
            ).median(),
            "answered": found[[f"{au}_present" for au in ELEVEN]].notna().to_numpy().mean(),
            "F1": metrics.f1(present(found, ELEVEN), labels).mean(),
            "PR-AUC": metrics.pr_auc(found[ELEVEN].fillna(0).to_numpy(), labels).mean(),
        }
    print(f"CK+ {study.split}, by the face's width in pixels\n{pd.DataFrame(rows).round(3).to_string()}")


def masks(study):
    rows = []
    for file, boxes in study.labelled("crowds").groupby("file"):
        found = study.analyzers["yunet"].analyze(file).query("success == 1")
        ours = found.loc[:, "box_x":"box_height"].to_numpy(float)
        true, matched = matches(
            boxes.loc[:, "xmin":"ymax"].to_numpy(), np.hstack([ours[:, :2], ours[:, :2] + ours[:, 2:]])
        )
        rows.append(pd.concat([boxes.iloc[true].reset_index(), found.iloc[matched].reset_index()], axis=1))
    faces = pd.concat(rows, ignore_index=True)
    shares = {"mouth hidden": faces["mouth_visibility"] < 0.5, "brow answered": faces["AU04_present"].notna()}
    shares["mouth answered"] = faces["AU12_present"].notna()
    widths = pd.cut(faces["xmax"] - faces["xmin"], [0, 24, 40, np.inf], right=False)
    for keys in ([faces["mask"]], [faces["mask"], widths]):
        print(
            pd.DataFrame(shares)
            .groupby(keys)
            .mean()
            .join(faces.groupby(keys).size().rename("faces"))
            .round(3)
            .to_string()
        )
    return faces


def intensity(study):
    """Each AU alone at six strengths, on people who were not trained on."""
    faces = pd.read_csv(study.data / "faces/manifest.csv").query("split == @study.split and abs(yaw) < 25")
    faces = faces[(faces[["AU01", "AU02", "AU04", "AU12", "AU25", "AU43"]] == 0).all(axis=1)][:40]
    fitter, strengths = Fitter(read_face_model(study.data / "ict_face_model.npz")), np.linspace(0, 1.25, 6)
    actors = []
    for name, points in zip(faces["image"], faces[COLUMNS].to_numpy().reshape(-1, 2, 70).mT, strict=True):
        alignment = Alignment.from_landmarks(points)
        chip, points = (
            cut_chip(read_image(study.data / "faces" / name), alignment),
            chip_pixels(alignment.to_chip(points)),
        )
        actors.append(
            Actor(fitter.model, fitter(points, True), chip, points, Mouths(np.empty(0), np.empty(0)))
        )
    figures = {}
    for au in study.read([chip], "none").dropna(axis=1).filter(regex=r"^AU(?!43)\d\d$"):
        expressions = [
            {int(au[2:]): s} | {25: s} if s and au == "AU26" else {int(au[2:]): s} if s else {}
            for s in strengths
        ]
        pictures = [
            a.perform(e, np.random.default_rng(i))[0] for i, a in enumerate(actors) for e in expressions
        ]
        read = (
            study.read(pictures, "none")[f"{au}_intensity"].fillna(0).to_numpy(float).reshape(len(actors), -1)
        )
        within = [spearmanr(strengths, one)[0] if np.ptp(one) else 0 for one in read]
        figures[au] = {
            "per person": np.mean(within),
            "pooled": spearmanr(np.tile(strengths, len(read)), read.ravel())[0],
        }
    table = pd.DataFrame(figures)
    print(f"Spearman with the re-enacted strength, {len(actors)} people")
    print(table.assign(mean=table.mean(axis=1)).round(2).to_string())


STUDIES = {
    work.__name__: work
    for work in (ckplus, covered, london, steadiness, wild, pose, groups, size, masks, intensity)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.agreement")
    parser.add_argument("material", type=Path)
    parser.add_argument("sets", type=Path, help="the folder with the human-labelled sets")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(STUDIES)} (default: all)")
    parser.add_argument("--split", default="val", choices=("val", "test"), help="of CK+")
    parser.add_argument("--checkpoint")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*give rotate=")  # `steadiness` turns pictures on purpose
    study = Study(arguments.material, arguments.sets, arguments.split, arguments.checkpoint)
    for name in arguments.names or STUDIES:
        print(f"\n# {name}", flush=True)
        STUDIES[name](study)
