"""The picture of a lecture: the class's timeline, what was hidden, and a view per face."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from occaware.analysis.columns import VISIBILITY
from occaware.analysis.states import CAVEAT, STATES
from occaware.analysis.table_reading import read_pieces
from occaware.core.errors import OccawareError
from occaware.core.facs import PARTS
from occaware.media.storage import refuse_overwriting
from occaware.reports.figures import draw_lines, panels
from occaware.reports.page import Block, Page, picture_of

_MAX_PICTURES = 120  # of videos, and of faces
_MAX_TABLE_ROWS = 2000
_POINTS = 240  # along a timeline
_HIDDEN = [f"{part.replace('_', ' ')} hidden" for part in PARTS]
_NO_FACE = -1


def report(predictions: Path, output: Path) -> None:
    refuse_overwriting([output], [predictions])
    lecture_page(read_pieces(predictions)).write(output)
    print(f"Wrote {output}")


def _per_step(pieces: Iterable[pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sums and counts per input, face and second, so that a long lecture is never held whole."""
    sums, counts = [], []
    for piece in pieces:
        aus = [name for name in piece.columns if name.endswith("_present")]
        values = (
            piece[[*STATES, *aus]]
            .astype(np.float32)
            .rename(columns=lambda name: name.removesuffix("_present"))
        )
        values[_HIDDEN] = (piece[VISIBILITY] < 0.5).astype(np.float32).where(piece[VISIBILITY].notna())
        keys = [
            piece["input"],
            piece["face_id"].fillna(_NO_FACE).astype(int),
            (piece["timestamp"] // 1).rename("second"),
        ]
        groups = values.assign(frames=1.0).groupby(keys, sort=False)
        sums.append(groups.sum())
        counts.append(groups.count())
    if not sum(map(len, sums)):
        raise OccawareError("the predictions table has no rows")
    total, known = (pd.concat(parts).groupby(level=[0, 1, 2], sort=False).sum() for parts in (sums, counts))
    return total, known


def lecture_page(pieces: Iterable[pd.DataFrame]) -> Page:
    sums, counts = _per_step(pieces)
    page = Page("Facial action units over time", [CAVEAT])
    found = sums.index.get_level_values("face_id") != _NO_FACE
    empty = int(sums["frames"][~found].sum())
    sums, counts = sums[found], counts[found]
    if sums.empty:
        page.blocks.append(Block("No face was found", f"{empty:,} frames were analysed."))
        return page
    aus = [name for name in sums.columns if name.startswith("AU") and counts[name].any()]
    overall = (sums.sum() / counts.sum())[_HIDDEN].to_frame("share of time").T
    text = f"Over all faces, while they were found. {empty:,} analysed frames had no face."
    page.blocks.append(Block("What could not be seen", text, overall))

    seconds = sums.reset_index().groupby("input", sort=False)["second"].nunique()
    for name in seconds.index[seconds > 1][:_MAX_PICTURES]:
        text = "Means over the faces for which each can be told; in a gap, it could be told for none."
        page.blocks.append(
            Block(
                f"Class timeline: {name}",
                text,
                picture=picture_of(_timeline(sums.loc[name], counts.loc[name])),
            )
        )

    total, known = (table.groupby(level=[0, 1], sort=False).sum() for table in (sums, counts))
    faces = (total / known)[[*_HIDDEN, *STATES]].assign(frames=total["frames"].astype(int))
    longest = faces["frames"].sort_values(ascending=False, kind="stable").index
    titles = {
        key: f"{key[0]}, face {key[1]}" if len(seconds) > 1 else f"Face {key[1]}" for key in faces.index
    }
    listed = faces[faces.index.isin(longest[:_MAX_TABLE_ROWS])]
    text = f"{len(listed):,} of {len(faces):,} faces. States are means over the time they could be told."
    page.blocks.append(Block("Faces", text, listed.set_axis([titles[key] for key in listed.index])))
    shown = set(longest[:_MAX_PICTURES])
    for key, steps in (sums / counts).groupby(level=[0, 1], sort=False):
        if key in shown:
            text = "Share of time with an AU present or a part hidden, and mean states. Grey: cannot tell."
            picture = picture_of(_strips(steps.droplevel([0, 1])[[*_HIDDEN, *aus, *STATES]]))
            page.blocks.append(Block(titles[key], text, picture=picture, folded=True))
    return page


def _binned(seconds: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Each second's bin, and all bins; wide enough that no bin falls between two analysed frames."""
    times = np.unique(seconds)
    width = max(1, np.ceil(np.ptp(times) / _POINTS), np.median(np.diff(times)) if len(times) > 1 else 1)
    bins = (seconds - times[0]) // width * width + times[0]
    return bins, pd.Index(np.arange(times[0], times[-1] + 1, width), name="seconds")


def _timeline(sums: pd.DataFrame, counts: pd.DataFrame) -> Figure:
    bins, every = _binned(sums.index.get_level_values("second"))
    means = (sums.groupby(bins).sum() / counts.groupby(bins).sum()).reindex(every)
    faces = (
        sums.index.get_level_values("face_id")
        .to_series()
        .groupby(bins.to_numpy())
        .nunique()
        .reindex(every, fill_value=0)
    )
    figure, axes = panels(3, 1, 2.0, sharex=True)
    for axis, columns, title in zip(
        axes, (STATES, _HIDDEN), ("States", "Share of faces with the part hidden"), strict=False
    ):
        axis.plot(means[list(columns)], marker=".", markersize=3, label=columns)
        axis.set(title=title, ylim=(-0.03, 1.03))
        axis.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    draw_lines(axes[2], faces.to_frame(), "Faces found", marker=".")
    axes[2].set_ylim(0, faces.max() + 1)
    return figure


def _strips(steps: pd.DataFrame) -> Figure:
    bins, every = _binned(steps.index)
    values = steps.groupby(bins).mean().reindex(every).T
    figure = Figure((11, 4))
    axis = figure.add_axes((0.12, 0.12, 0.8, 0.86))
    end = every[-1] + (every[1] - every[0] if len(every) > 1 else 1)
    colours = colormaps["Blues"].with_extremes(bad="0.75")
    image = axis.imshow(
        values,
        colours,
        aspect="auto",
        interpolation="none",
        vmin=0,
        vmax=1,
        extent=(every[0], end, len(values), 0),
    )
    axis.set_yticks(np.arange(len(values)) + 0.5, values.index)
    axis.set_xlabel("seconds")
    figure.colorbar(image, figure.add_axes((0.935, 0.12, 0.012, 0.86)))
    return figure
