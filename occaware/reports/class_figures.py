"""Everyone in one recording: where they are, and their AUs, heads and states over time."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from occaware.analysis.states import STATES
from occaware.analysis.summaries.faces import Tally
from occaware.analysis.summaries.summary import Summary
from occaware.core.arrays import Array
from occaware.reports.time_axis import (
    BLUE,
    FONT,
    GREEN,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    UNKNOWN,
    WIDTH,
    TimeAxis,
    in_words,
    legend_beside,
    name_rows,
)

_BINS, _ROW_INCHES, _NAMES_PER_SEAT = 240, 0.22, 4
_SEAT_COLOURS = LinearSegmentedColormap.from_list("seats", ["white", BLUE])
_OUTCOME_COLOURS = {
    "answered": SKY,
    "covered": RED,
    "too_small": ORANGE,
    "turned_away": PINK,
    "unclear": "#777777",
}


class ClassOverTime:
    def __init__(self, summary: Summary, name: str) -> None:
        self._findings, traces = summary.findings, summary.findings.traces
        start, end, step = (float(traces.inputs[column][name]) for column in ("start", "end", "step"))
        self._times = TimeAxis.over(start, end, step, _BINS, summary.phases_of(name))
        self._rows = rows = traces.rows_of(name)
        middles = traces.seconds[rows] + traces.duration[rows] / 2
        self._tally = Tally(self._findings, rows, self._times.bin_of(middles), self._times.count)
        frames_in_bin = np.bincount(
            self._times.bin_of(traces.frame_middles[name]), minlength=self._times.count
        )
        self._faces = self._tally.frames() / np.where(frames_in_bin, frames_in_bin, np.nan)

    def action_units(self) -> Figure:
        aus, times = self._findings.traces.aus, self._times
        figure, (heat, faces) = times.panels(_ROW_INCHES * len(aus), 0.9)
        shares = np.array([self._tally.share(self._findings.events[au]) for au in aus])
        top = min(1, max(0.1, np.ceil(10 * np.nan_to_num(shares).max()) / 10))
        colours = ScalarMappable(Normalize(0, top), colormaps["Blues"].with_extremes(bad=UNKNOWN))
        extent = (times.start, times.end, len(aus), 0)
        heat.imshow(
            shares, colours.get_cmap(), Normalize(0, top), aspect="auto", interpolation="none", extent=extent
        )
        heat.hlines(range(1, len(aus)), times.start, times.end, "white", lw=1)
        name_rows(heat, [in_words(au) for au in aus])
        _colour_bar(heat.inset_axes((1.025, 0.2, 0.02, 0.8)), colours, "Faces in an episode")
        legend_beside(heat, handles=[Patch(color=UNKNOWN, label="Cannot tell")], bbox_to_anchor=(1.01, 0.14))
        shares_of_faces = self._tally.outcomes()
        self._stack(
            faces, {in_words(k): (self._faces * shares_of_faces[k], c) for k, c in _OUTCOME_COLOURS.items()}
        )
        faces.yaxis.set_major_locator(MaxNLocator(3, integer=True))
        faces.set_ylim(0, 1.05 * max(1, np.nan_to_num(self._faces).max()))
        _name_panel(faces, "Faces in view")
        return figure

    def head_direction(self) -> Figure:
        figure, (turned, pitched, away) = self._times.panels(0.7, 0.7, 0.9, gap=0.25)
        events, yaw, pitch = (
            self._findings.events["looking_away"],
            *(self._findings.turn(a, self._rows) for a in ("yaw", "pitch")),
        )
        for axis, degrees, name in (
            (turned, yaw, "Turn to the right\nof the picture (°)"),
            (pitched, pitch, "Tilt upwards (°)"),
        ):
            means = self._tally.mean(degrees)
            reach = max(10, 1.1 * np.abs(np.nan_to_num(means)).max())
            axis.axhline(0, color=UNKNOWN, lw=0.8, zorder=0)
            axis.stairs(means, self._times.edges, baseline=None, color=BLUE, lw=1)
            axis.set_ylim(-reach, reach)
            axis.yaxis.set_major_locator(MaxNLocator(2, symmetric=True))
            _name_panel(axis, name)
        is_away, told = events.spells.rows[self._rows], events.told[self._rows]
        is_upright = np.abs(pitch) > np.abs(yaw)  # a profile has no angles, and is sideways
        ways = {
            "Down": (is_upright & (pitch < 0), BLUE),
            "Up": (is_upright & (pitch > 0), ORANGE),
            "Sideways": (~is_upright, GREEN),
        }
        layers = {
            k: (self._tally.mean(np.where(told, is_away & way, np.nan)), c) for k, (way, c) in ways.items()
        }
        self._shade(away, np.isnan(self._tally.share(events)))
        self._stack(away, layers)
        away.set_ylim(0, max(0.1, 1.05 * np.nan_to_num(self._tally.share(events)).max()))
        away.yaxis.set_major_formatter(PercentFormatter(1, 0))
        _name_panel(away, "Faces looking away")
        return figure

    def states(self) -> Figure:
        figure, axes = self._times.panels(*[0.42] * len(STATES))
        for axis, state in zip(axes, STATES, strict=True):
            means = self._tally.mean(self._findings.states[state][self._rows])
            self._shade(axis, np.isnan(means))
            axis.stairs(np.nan_to_num(means), self._times.edges, fill=True, color=BLUE)
            axis.set(ylim=(0, 1), yticks=(0, 1))
            _name_panel(axis, in_words(state))
        key = [Patch(color=BLUE, label="Mean score"), Patch(color=UNKNOWN, label="Cannot tell")]
        legend_beside(axes[0], handles=key)
        return figure

    def _shade(self, axis: Axes, is_unknown: Array) -> None:
        axis.stairs(is_unknown, self._times.edges, fill=True, color=UNKNOWN)

    def _stack(self, axis: Axes, layers: dict[str, tuple[Array, str]]) -> None:
        below = np.zeros(self._times.count)
        for label, (values, colour) in layers.items():
            if (values := np.nan_to_num(values)).any():
                axis.stairs(
                    below + values, self._times.edges, baseline=below, fill=True, color=colour, label=label
                )
                below = below + values
        if below.any():
            legend_beside(axis, labelspacing=0.2)


def _name_panel(axis: Axes, name: str) -> None:
    axis.text(-0.075, 0.5, name, size=FONT, ha="right", va="center", transform=axis.transAxes)


def _colour_bar(place: Axes, colours: ScalarMappable, label: str) -> None:
    bar = place.figure.colorbar(colours, place, format=PercentFormatter(1, 0))
    bar.set_label(label, size=FONT)
    place.tick_params(labelsize=FONT)


def seat_map(faces: pd.DataFrame) -> Figure:
    """From rows of `faces.csv`. Ids that were in the same place share the box of the one seen longest."""
    faces = faces.sort_values("frames", ascending=False, kind="stable")
    corners, sizes = faces[["box_x", "box_y"]].to_numpy(), faces[["box_width", "box_height"]].to_numpy()
    centres, seats = corners + sizes / 2, dict[int, list[int]]()
    for i in range(len(faces)):
        taken = np.array(list(seats), int)
        near = taken[(np.abs(centres[taken] - centres[i]) < sizes[taken] / 2).all(1)]
        seats.setdefault(near[0] if len(near) else i, []).append(i)
    margin = np.median(sizes) / 2
    low, high = np.minimum(corners.min(0), 0), (corners + sizes).max(0) + margin
    tallest = np.interp(len(seats), (1, 6, 60), (2, 3.2, 6.5))
    inches = min((WIDTH - 2.2) / (high - low)[0], tallest / (high - low)[1])  # for a pixel
    width, height = inches * (high - low)
    figure = Figure((width + 2.2, max(height, 1.6) + 0.7))
    place = np.array([0.8, 0.55, width, height]) / np.tile(figure.get_size_inches(), 2)
    axis = figure.add_axes(tuple(place), xlim=(low[0], high[0]), ylim=(high[1], low[1]))
    colours = ScalarMappable(Normalize(0, 1), _SEAT_COLOURS)
    for first, members in seats.items():
        sharing = faces.iloc[members]
        answered = np.average(sharing["answered"].fillna(0), weights=sharing["frames"])
        axis.add_artist(
            Rectangle(corners[first], *sizes[first], fc=colours.get_cmap()(answered), ec=INK, lw=0.6)
        )
        ids = sorted(sharing["face_id"][:_NAMES_PER_SEAT])
        name = ", ".join(map(str, ids)) + (f" +{len(members) - len(ids)}" if len(members) > len(ids) else "")
        size = min(FONT, 72 * inches * sizes[first, 0] / (0.7 * len(name) + 0.2))  # that fits the box
        if size >= FONT - 3:
            ink = "white" if answered > 0.7 else INK
            axis.text(
                centres[first, 0], centres[first, 1], name, size=size, ha="center", va="center", color=ink
            )
        else:
            axis.text(centres[first, 0], corners[first, 1], name, size=FONT - 1, ha="center", va="bottom")
    axis.set_xlabel("Pixels from the left", size=FONT)
    axis.set_ylabel("Pixels from the top", size=FONT)
    axis.tick_params(labelsize=FONT)
    place = np.array([width + 1, 0.55, 0.13, 1.6]) / np.tile(figure.get_size_inches(), 2)
    _colour_bar(figure.add_axes(tuple(place)), colours, "AUs answered")
    return figure


def presence_bars(shares: pd.Series, counts: pd.Series) -> Figure:
    """By AU: the share of faces that show it, among the `counts` for which it could be told."""
    height = _ROW_INCHES * len(shares)
    figure = Figure((WIDTH, height + 0.6))
    axis = figure.add_axes((0.21, 0.5 / (height + 0.6), 0.645, height / (height + 0.6)), xlim=(0, 1))
    axis.barh(np.arange(len(shares)) + 0.5, shares.fillna(0), 0.75, color=BLUE)
    name_rows(axis, [in_words(str(au)) for au in shares.index])
    for row, (share, count) in enumerate(zip(shares.fillna(0), counts, strict=True)):
        text = f"{round(share * count):,} of {count:,}" if count else "cannot tell"
        axis.text(share + 0.008, row + 0.5, text, size=FONT, va="center")
    axis.xaxis.set_major_formatter(PercentFormatter(1))
    axis.set_xlabel("Faces with the AU present", size=FONT)
    axis.tick_params(labelsize=FONT)
    axis.spines[["top", "right"]].set_visible(False)
    return figure
