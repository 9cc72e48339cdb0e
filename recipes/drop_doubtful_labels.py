"""Makes the final training labels from the real faces' soft labels and the re-enacted folders.

Many faces that pass for being at rest do frown, or push up their chin. Taught as absent, they leave the
traces of editing as the only sign of an AU. So the faces that the teacher ranks highest for an AU never
count as lacking it, in their own picture or in one made from it.
"""

import argparse
from pathlib import Path

import pandas as pd
from label_faces import NAMES, WELL_READ

from occaware.data.reenactment.expressions import UPPER_AUS

DOUBTFUL_SHARE = 0.25
LIKELY = 0.6


def read_reenacted(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "manifest.csv", low_memory=False)
    return table.assign(image=[str(folder.resolve() / name) for name in table["image"]])


def main(soft_labels: Path, output: Path, folders: list[Path], real_twice: bool) -> None:
    table = pd.concat(map(read_reenacted, folders)).drop_duplicates("image", ignore_index=True)
    real = pd.read_csv(soft_labels, index_col="image")
    of_source = real.loc[table["source_image"].fillna(table["image"])].set_axis(table.index)
    soft = pd.DataFrame({"image": table["image"]})
    # Only re-enactment gives these two an intensity.
    upper_moved, lower_moved = table["AU01_intensity"].notna(), table["AU17_intensity"].notna()
    for au in NAMES:
        target = table[au].where(upper_moved if int(au[2:]) in UPPER_AUS else lower_moved, of_source[au])
        if au not in WELL_READ:
            doubtful = of_source[au] > real[au].quantile(1 - DOUBTFUL_SHARE)
            target = (
                target.mask(~(target >= LIKELY), 0).where(target.notna()).mask(doubtful & (target < LIKELY))
            )
            table[au] = target.round()
            table.loc[doubtful & (table[f"{au}_intensity"] == 0), f"{au}_intensity"] = None
        soft[au] = target
    if real_twice:
        table = pd.concat([table, table.query("split == 'train' and reenacted == 0")])
    output.mkdir(exist_ok=True)
    table.to_csv(output / "manifest.csv", index=False)
    soft.to_csv(output / "soft.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("soft_labels", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--real-twice", action="store_true", help="so that an epoch stays a third real")
    main(**vars(parser.parse_args()))
