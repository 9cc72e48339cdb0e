"""Trains the AU paper's experiments, or the shipped design and its controls, and tests them on CK+.

python -m benchmarks.au_studies {paper,awareness} LABELS SETS OUTPUT [OVERRIDE...] [--jobs N] [--faces N]

LABELS is the folder `WORK/last` that recipes/compact.sh leaves. The same command carries on after a stop.
"""

import argparse
import subprocess
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.measuring import OCCAWARE
from occaware.core.facs import DEFAULT_AUS
from occaware.media.storage import atomic_path

EXPERIMENTS = ("baseline", "occluded_training", "occlusion_aware")
SEEDS = {"paper": (0,), "awareness": (0, 1, 2)}
SETTINGS = {
    "paper": ["recipe.epochs=3", "recipe.validate_every=3", "recipe.batch_size=128"],
    "awareness": [
        *("model=compact", "recipe=compact", "recipe.batch_size=512", "recipe.learning_rate=4e-3"),
        *("recipe.epochs=12", "recipe.validate_every=12", "occlusion.variants=400"),
        f"recipe.occluders=[{'none,' * 5}sunglasses,hand,mask]",
        "occlusion.test=[none,sunglasses,hand,mask,clutter,region]",
    ],
}


def write_manifest(labels, sets, output, count):
    """Real and re-enacted FairFace faces to train and validate on, and CK+'s coded frames to test on."""
    faces = pd.read_csv(labels / "manifest.csv", low_memory=False).query("split != 'test'")
    if count:
        training = faces.query("split == 'train'").drop_duplicates("image").sample(count, random_state=0)
        faces = pd.concat([training.sort_index(), faces.query("split == 'val'")])
    coded = pd.read_csv(sets / "ckplus/labels.csv").dropna(subset="facs")
    coded = coded.assign(image=[sets / "ckplus" / name for name in coded["image"]], split="test")
    output.mkdir(parents=True, exist_ok=True)
    with atomic_path(output / "manifest.csv") as partial:
        pd.concat([faces, coded.filter(regex=r"^(image|subject|split|AU\d\d)$")]).to_csv(partial, index=False)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.au_studies")
    parser.add_argument("study", choices=("paper", "awareness"))
    for name in ("labels", "sets", "output"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("overrides", nargs="*", help="more settings for `occaware train`")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; one leaves a large GPU idle")
    parser.add_argument("--faces", type=int, help="to train on (default: all); the ResNets are slow on a CPU")
    study, labels, sets, output, overrides, jobs, count = vars(parser.parse_args()).values()
    if not (output / "manifest.csv").exists():
        write_manifest(labels, sets, output, count)
    settings = [
        "data=manifest",
        f"data.path={output / 'manifest.csv'}",
        f"data.soft_labels={labels / 'soft.csv'}",
        f"data.aus=[{','.join(DEFAULT_AUS)}]",
        "trainer.export=false",
        "logger=none",
        *SETTINGS[study],
        *overrides,
    ]

    def train(experiment, seed):
        own = [
            f"experiment={experiment}",
            f"seed={seed}",
            f"run_dir={output / study / f'{experiment}-{seed}'}",
        ]
        subprocess.run([*OCCAWARE, "train", *settings, *own], check=True)

    Parallel(jobs, prefer="threads")(delayed(train)(e, seed) for seed in SEEDS[study] for e in EXPERIMENTS)
    subprocess.run([*OCCAWARE, "compare", output / study, "-o", output / f"{study}.html"], check=True)


if __name__ == "__main__":
    main()
