"""How much each face part changes from neutral to an expression (Wally et al., section 4.1)."""

import numpy as np
import pandas as pd
from skimage.feature import hog

from occaware.core import part_boxes
from occaware.core.alignment import CHIP_SPAN, Alignment, chip_pixels
from occaware.core.arrays import Array
from occaware.core.facs import PARTS, POINTS
from occaware.media.chips import cut_chip
from occaware.media.opencv import cv2
from occaware.reports.figures import panels
from occaware.reports.page import Block, Page, picture_of

_CHIP = 256


def _levelled(image: Array, points: Array) -> tuple[Array, Array]:
    alignment = Alignment.from_landmarks(points)
    grey = cv2.cvtColor(cut_chip(image, alignment, _CHIP), cv2.COLOR_RGB2GRAY)
    return grey, chip_pixels(alignment.to_chip(points), _CHIP)


def aligned_parts(
    neutral: tuple[Array, Array], expressive: tuple[Array, Array]
) -> dict[str, tuple[Array, Array]]:
    """Each part's two grey crops, from two (RGB image, landmarks) pairs, aligned by a homography."""
    (before, at_rest), (after, moved) = _levelled(*neutral), _levelled(*expressive)
    unit, crops = _CHIP / CHIP_SPAN, {}
    for i, part in enumerate(PARTS):
        # An eye's points alone lie too near one line to fix a homography.
        anchors = POINTS[part] + (POINTS[part.replace("eye", "brow")] if part.endswith("eye") else [])
        homography, _ = cv2.findHomography(at_rest[anchors], moved[anchors])
        size = part_boxes.CROP_SIZES[part][::-1]
        scale = 2 * part_boxes.HALF_SIZES[i] * unit / size
        corner = (
            part_boxes.CENTRE_WEIGHTS[i] @ at_rest
            + (part_boxes.CENTRE_SHIFTS[i] - part_boxes.HALF_SIZES[i]) * unit
        )
        to_face = np.array([[scale[0], 0, corner[0]], [0, scale[1], corner[1]], [0, 0, 1]])
        first, second = (
            cv2.warpPerspective(
                image,
                matrix,
                size,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for image, matrix in ((before, to_face), (after, homography @ to_face))
        )
        crops[part] = first, second
    return crops


def correlations(crops: dict[str, tuple[Array, Array]]) -> dict[str, float]:
    """Pearson's correlation of each part's two HOG descriptors."""
    return {
        part: float(np.corrcoef([hog(c, cells_per_block=(2, 2)) for c in pair])[0, 1])
        for part, pair in crops.items()
    }


def importance_page(table: pd.DataFrame, expressions: list[str]) -> Page:
    """`table` has a row per pair and a column per part. `expressions` are the pairs', or empty words."""
    figure, axes = panels(len(PARTS), len(PARTS), 2.8, sharex=True, sharey=True)
    for axis, part in zip(axes, PARTS, strict=True):
        axis.hist(table[part], np.linspace(min(0, table[part].min()), 1, 26))
        axis.set(title=part, xlabel="correlation")
    figures = table[list(PARTS)].agg(["mean", "std", "median"]).T.sort_values("mean")
    text = "A lower correlation means more change. The part that changes most comes first."
    blocks = [
        Block("HOG correlation, neutral against expressive", text, figures, picture_of(figure), headline=True)
    ]
    named = table.assign(expression=expressions).query("expression != ''").groupby("expression")
    if named.ngroups > 1:
        means = named.mean()[figures.index].assign(pairs=named.size())
        blocks.append(Block("Mean correlation per expression", table=means, headline=True))
    return Page(
        f"Part importance on {len(table)} pairs",
        blocks=[*blocks, Block("Each pair", table=table, folded=True)],
    )
