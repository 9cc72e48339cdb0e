"""The tables of docs/motion.md, on CK+'s first and last frames.

python -m benchmarks.motion_pairs SETS WORK [PART...] [--checkpoint FILE] [--max-set-size N]

`covers` and `au_changes` read the run that `nested` leaves in WORK. Only `au_changes` uses an AU model.
"""

import argparse
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measuring import OCCAWARE
from benchmarks.motion_clips import write_clips
from occaware import Analyzer
from occaware.analysis.locator import Locator
from occaware.core.errors import OccawareError
from occaware.data.clips import read_clip_manifest
from occaware.data.occlusion.regions import paint_occlusion
from occaware.media.opencv import cv2
from occaware.motion.descriptors import level_clip, with_frames
from occaware.motion.jobs import design_of
from occaware.motion.occlusions import OCCLUSIONS, unpainted_pixels
from occaware.motion.settings import ADAPTED, PLAIN, LMPSettings, Protocol
from occaware.motion.study import SELF_CHOSEN
from occaware.reports.results import METRICS, PREDICTIONS, condition_name
from occaware.reports.terminal import table_text
from occaware.training.evaluation.resampling import interval, interval_text
from occaware.training.run_folder import read_config

SUREST = 1e-3  # log odds stop here, short of infinity
RESAMPLES = 1000


class Study:
    def __init__(self, sets, work, checkpoint, max_set_size):
        write_clips(sets / "ckplus", work / "clips")
        self.work, self.checkpoint, self.manifest = work, checkpoint, work / "clips/all.csv"
        self.pairs, self.clips = pd.read_csv(self.manifest), read_clip_manifest(self.manifest)
        self.max_set_size, self.locator = max_set_size, Locator("yunet")

    def train(self, protocol, *settings):
        data = ["data=manifest", f"data.path={self.manifest}"]
        run = [f"protocol={protocol}", "logger=none", f"run_dir={self.work / protocol}", *settings]
        subprocess.run([*OCCAWARE, "train", "experiment=lmp_svm", *data, *run], check=True)

    @property
    def run(self):
        if not (self.work / "nested" / METRICS).exists():
            raise OccawareError(f"{self.work}: holds no finished run; run the part `nested` first")
        return self.work / "nested"

    @cached_property
    def levelled(self):
        settings = LMPSettings(**read_config(self.run)["model"]["lmp"])
        return [level_clip(clip, self.locator, settings) for clip in self.clips]

    def right(self, method):
        """Whether a motion method's held-out answer was right: a row per pair, a column per occlusion."""
        answers = pd.read_csv(self.run / PREDICTIONS).query("method == @method")
        answers = answers.assign(right=(answers["predicted"] == answers["expression"]).astype(float))
        table = answers.pivot(index="clip", columns="condition", values="right")
        return table.loc[self.pairs["clip"], OCCLUSIONS].reset_index(drop=True)


def show(title, table):
    print(table_text(title, table.rename(condition_name)), end="\n\n", flush=True)


def nested(study):
    study.train("nested", f"model.max_set_size={study.max_set_size}")
    means = {name: study.right(name).mean(axis=1) for name in SELF_CHOSEN.values()}
    show("\nMean accuracy of each split's people", pd.DataFrame(means).groupby(study.pairs["split"]).mean())


def paper(study):
    study.train("paper")


def _coloured(rng, shape):
    return rng.uniform(20, 235, 3) + rng.normal(0, 4, shape)


def _patterned(rng, shape):
    """Squares of 8 pixels, in two colours."""
    rows, columns = np.indices(shape[:2]) // 8
    return rng.uniform(20, 235, (2, 3))[(rows + columns) % 2]


def covers(study):
    """How often the occlusion is found under other covers than the grey paint, after JPEG compression."""
    rng, shares = np.random.default_rng(0), {}

    def found(clip, occlusion, cover):
        first, bare = clip.frames[0], unpainted_pixels(clip.points, occlusion)[..., None]
        picture = np.where(bare, first, cover(rng, first.shape)).clip(0, 255).astype(np.uint8)
        _, compressed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])
        covered = with_frames(clip, cv2.imdecode(compressed, cv2.IMREAD_COLOR)[None], study.locator)
        return covered is not None and covered.occlusion == occlusion

    clips = [study.levelled[row] for row in study.pairs.query("split == 'test'").index]
    for name, cover in {"one colour": _coloured, "chequered": _patterned}.items():
        shares[name] = {o: np.mean([found(clip, o, cover) for clip in clips]) for o in OCCLUSIONS}
    show(f"Occlusion picked right, on the {len(clips)} pairs of `test` people", pd.DataFrame(shares))


def _changes(analyzer, clips, occlusion):
    """Per pair, each AU's change in log odds: of every AU, and with 0 for those that get no answer."""
    frames = [frame for clip in clips for frame in paint_occlusion(clip.frames, clip.points, occlusion)]
    table = analyzer.analyze(frames)
    probabilities = table.filter(regex=r"^AU\d+$")
    odds = logit(probabilities.to_numpy(float).clip(SUREST, 1 - SUREST))
    answered = table[probabilities.columns + "_present"].notna().to_numpy()
    kinds = {"all AUs": odds, "answered AUs": np.where(answered, odds, np.nan)}
    return {name: np.nan_to_num(values[1::2] - values[::2]) for name, values in kinds.items()}


def _mean_interval(values, people):
    """Resamples people, since one person's pairs are not independent."""
    totals = values.groupby(people).agg(["sum", "size"])
    count = len(totals)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), draws])
    return interval_text(interval(weights @ totals["sum"] / (weights @ totals["size"])), "+")


def au_changes(study):
    """A linear classifier on the AU model's changes, on the motion run's painted chips and folds."""
    config = read_config(study.run)
    design = design_of(study.clips, Protocol(**config["protocol"]), config["seed"])
    analyzer = Analyzer(study.checkpoint, "none")
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    right = {method: study.right(method) for method in (ADAPTED, PLAIN)}
    for occlusion in OCCLUSIONS:
        for name, changes in _changes(analyzer, study.levelled, occlusion).items():
            predicted = cross_val_predict(classifier, changes, design.labels, cv=design.folds)
            right.setdefault(name, pd.DataFrame())[occlusion] = (predicted == design.labels).astype(float)
    right = {name: table.assign(mean=table.mean(axis=1)) for name, table in right.items()}
    accuracy = pd.DataFrame({name: table.mean() for name, table in right.items()})
    gains = right["all AUs"] - right[PLAIN]
    accuracy[f"all AUs minus {PLAIN}"] = gains.apply(_mean_interval, people=study.pairs["subject"])
    show(f"Motion beside AU changes, on {len(study.pairs)} pairs", accuracy)
    means = pd.DataFrame({name: table["mean"] for name, table in right.items()})
    show("Mean accuracy of each split's people", means.groupby(study.pairs["split"]).mean())


def parts(study):
    subprocess.run(
        [*OCCAWARE, "part-importance", study.manifest, "-o", study.work / "parts.html"], check=True
    )


PARTS = {part.__name__: part for part in (nested, paper, covers, au_changes, parts)}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.motion_pairs")
    parser.add_argument("sets", type=Path, help="the folder with ckplus/")
    parser.add_argument("work", type=Path, help="a folder for the clips and the runs")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--checkpoint", help="the AU model of au_changes (default: the shipped one)")
    parser.add_argument(
        "--max-set-size", type=int, default=6, help="of nested, which sweeps six times (default: 6)"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"no part is named {unknown[0]}; there are: {', '.join(PARTS)}")
    try:
        study = Study(arguments.sets, arguments.work.resolve(), arguments.checkpoint, arguments.max_set_size)
        for name in arguments.parts or PARTS:
            print(f"\n# {name}", flush=True)
            PARTS[name](study)
    except OccawareError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:  # the command has said why
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()
