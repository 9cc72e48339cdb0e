"""Trains the AU paper's experiments, or the shipped design and its controls, and tests them on CK+.

python -m benchmarks.au_studies {paper,awareness} WORK SETS OUTPUT [OVERRIDE...]

WORK is what recipes/compact.sh leaves. The same command carries on after a stop.
"""

import argparse
import subprocess
from pathlib import Path

import pandas as pd

from benchmarks.measuring import OCCAWARE
from occaware.core.facs import DEFAULT_AUS

PAPER_FACES = 12_000  # to train on; the ResNets are slow on a CPU


def write_manifest(work, sets, output, training_faces):
    """Real and re-enacted FairFace faces to train and validate on, and CK+'s coded frames to test on."""
    faces = pd.read_csv(work / "levelled/manifest.csv", low_memory=False)
    training = faces.query("split == 'train'")
    training = training.sample(training_faces, random_state=0).sort_index() if training_faces else training
    coded = pd.read_csv(sets / "ckplus/labels.csv").dropna(subset="facs")
    coded = coded.assign(image=[sets / "ckplus" / name for name in coded["image"]], split="test")
    parts = [training, faces.query("split == 'val'"), coded.filter(regex=r"^(image|subject|split|AU\d\d)$")]
    output.mkdir(parents=True, exist_ok=True)
    pd.concat(parts).to_csv(output / "manifest.csv", index=False)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.au_studies")
    parser.add_argument("study", choices=("paper", "awareness"))
    for name in ("work", "sets", "output"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("overrides", nargs="*", help="more settings for `occaware train`")
    study, work, sets, output, overrides = vars(parser.parse_args()).values()
    write_manifest(work, sets, output, PAPER_FACES if study == "paper" else None)
    settings = [
        "experiment=baseline,occluded_training,occlusion_aware",
        "data=manifest",
        f"data.path={output / 'manifest.csv'}",
        f"data.soft_labels={work / 'levelled/soft.csv'}",
        f"data.aus=[{','.join(DEFAULT_AUS)}]",
        f"run_dir={output / 'runs'}",
        "trainer.export=false",
        "logger=none",
    ]
    if study == "paper":
        settings += ["recipe.epochs=3", "recipe.validate_every=3"]
    else:
        settings += ["model=compact", "recipe=compact", "seed=0,1,2", "occlusion.variants=400"]
        settings += ["recipe.epochs=7", "recipe.validate_every=7"]
        settings += ["occlusion.test=[none,sunglasses,hand,mask,clutter,region]"]
        settings += [f"recipe.occluders=[{'none,' * 5}sunglasses,hand,mask]"]
    subprocess.run([*OCCAWARE, "train", "-m", *settings, *overrides], check=True)


if __name__ == "__main__":
    main()
