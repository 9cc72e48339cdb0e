"""Makes the final training labels: REENACTED_FOLDER SOFT.csv. Writes training.csv and soft.csv there.

Many faces that pass for being at rest do frown, or push up their chin. Taught as absent, they leave the
traces of editing as the only sign of an AU. So the faces that the teacher ranks highest for an AU never
count as lacking it, in their own picture or in one made from it.
"""

import sys
from pathlib import Path

import pandas as pd
from label_faces import NAMES, WELL_READ

from occaware.data.reenactment.expressions import UPPER_AUS

DOUBTFUL_SHARE = 0.25
LIKELY = 0.6


def main(folder: Path, soft_labels: Path) -> None:
    table, real = (
        pd.read_csv(folder / "manifest.csv", low_memory=False),
        pd.read_csv(soft_labels, index_col="image"),
    )
    of_source = real.loc[table["source_image"].fillna(table["image"])].set_axis(table.index)
    soft = pd.DataFrame({"image": table["image"]})
    for au in NAMES:
        # Only re-enactment gives these two an intensity.
        moved = table["AU01_intensity" if int(au[2:]) in UPPER_AUS else "AU17_intensity"].notna()
        target = table[au].where(moved, of_source[au])
        if au not in WELL_READ:
            doubtful = of_source[au] > real[au].quantile(1 - DOUBTFUL_SHARE)
            target = (
                target.mask(~(target >= LIKELY), 0).where(target.notna()).mask(doubtful & (target < LIKELY))
            )
            table[au] = target.round()
            table.loc[doubtful & (table[f"{au}_intensity"] == 0), f"{au}_intensity"] = None
        soft[au] = target
    table.to_csv(folder / "training.csv", index=False)
    soft.to_csv(folder / "soft.csv", index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
