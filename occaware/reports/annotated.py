"""One picture with its results drawn on it, for a notebook."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from PIL import Image

from occaware.analysis import reasons
from occaware.analysis.inputs import as_rgb
from occaware.analysis.summaries.events import HIDDEN_BELOW
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.facs import PARTS
from occaware.core.landmarks import BOX, COLUMNS
from occaware.media.drawing import part_colour, part_outlines
from occaware.media.images import read_image
from occaware.reports.time_axis import FONT, NotebookFigure, in_words

_INCHES, _FEW_FACES = 7, 2
_BACKING = {"boxstyle": "square,pad=0.25", "facecolor": "black", "edgecolor": "none", "alpha": 0.7}


def draw(image: str | Path | Array | Image.Image, rows: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draws each face's box, id and AUs, and what could not be told. With landmarks, also the part boxes.

    Args:
        image: A photo's path, an RGB uint8 array, or a PIL image.
        rows: That picture's predictions. For a path, a table of several photos will do.
        ax: Axes of your own to draw on.
    """
    if missing := [name for name in ("input", "frame", "face_id", *BOX) if name not in rows]:
        raise OccawareError(
            f"the table has no column {missing[0]}; it must come from `Analyzer` or `predict`"
        )
    if isinstance(image, str | Path):
        picture, is_its = read_image(Path(image).expanduser()), rows["input"] == str(Path(image).expanduser())
        rows = rows[is_its] if is_its.any() else rows
    else:
        picture = as_rgb(image)
    if (count := len(rows[["input", "frame"]].drop_duplicates())) > 1:
        raise OccawareError(f"these rows are of {count:,} pictures; pick one, as in table[table.frame == 0]")
    if ax is None:
        height, width = np.array(picture.shape[:2]) * _INCHES / max(picture.shape[:2])
        ax = NotebookFigure((width, height), dpi=130).add_axes((0, 0, 1, 1))
    ax.imshow(picture)
    ax.set_axis_off()
    faces = rows[rows["face_id"].notna()].select_dtypes("number").astype(float)
    columns = {str(name): column.to_numpy() for name, column in faces.items()}
    aus = np.array(reasons.aus_in(columns))
    for (_, face), outcomes in zip(faces.iterrows(), reasons.outcomes(columns), strict=True):
        _outline(ax, face)
        _label(ax, face, _lines(face, aus, outcomes, len(faces) <= _FEW_FACES), picture.shape)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def _outline(ax: Axes, face: pd.Series[Any]) -> None:
    x, y, width, height = face[BOX]
    ax.add_artist(Rectangle((x, y), width, height, fill=False, color="white", lw=1))
    if (points := face.reindex(COLUMNS)).notna().all():
        for part, corners in zip(PARTS, part_outlines(points.to_numpy().reshape(2, -1).T), strict=True):
            colour = tuple(part_colour(face[f"{part}_visibility"]) / 255)
            ax.add_artist(Polygon(corners, fill=False, color=colour, lw=1))


def _lines(face: pd.Series[Any], aus: Array, outcomes: Array, in_full: bool) -> list[str]:
    def numbers(names: Any) -> str:
        return " ".join(str(int(au[2:])) for au in names)

    lines, present = [f"Face {face['face_id']:.0f}"], [au for au in aus if face[f"{au}_present"] == 1]
    if in_full:
        for au in present:
            intensity = face.get(f"{au}_intensity", np.nan)
            lines.append(in_words(au) + ("" if np.isnan(intensity) else f" ({intensity:.1f})"))
        lines += [] if present or (outcomes != reasons.ANSWERED).all() else ["No AU seen"]
    elif present:
        lines.append(f"AU {numbers(present)}")
    if (is_missing := outcomes > reasons.ANSWERED).any():
        reason = np.bincount(outcomes[is_missing]).argmax()
        hidden = [
            part for part in PARTS if face[f"{part}_visibility"] < HIDDEN_BELOW and reason == reasons.COVERED
        ]
        cause = f"{', '.join(hidden)} {reasons.OUTCOMES[reason]}".replace("_", " ").strip()
        which = f" AU {numbers(aus[is_missing])}" if in_full and (outcomes == reasons.ANSWERED).any() else ""
        lines.append(f"Cannot tell{which}:\n{cause}" if in_full else cause.replace(", ", ",\n"))
    return lines


def _label(ax: Axes, face: pd.Series[Any], lines: list[str], shape: tuple[int, ...]) -> None:
    """Below the face, or at the picture's foot if there is no room."""
    x, y, width, height = face[BOX]
    size = FONT if width > shape[1] / 8 else FONT - 3
    text, below = "\n".join(lines), y + 1.08 * height
    room = (shape[0] - below) / max(shape[:2]) * _INCHES * 72  # points
    place, anchor = (
        (below, "top") if room > 1.25 * size * (text.count("\n") + 1) else (0.99 * shape[0], "bottom")
    )
    ax.text(max(x, 0.01 * shape[1]), place, text, size=size, color="white", va=anchor, bbox=_BACKING)
