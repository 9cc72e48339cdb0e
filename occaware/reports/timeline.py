"""One person's events over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline

from occaware.analysis.summaries.events import Events
from occaware.analysis.summaries.summary import Summary, Table, summarize
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.targets import MAX_INTENSITY
from occaware.reports.time_axis import (
    BLUE,
    GREEN,
    INK,
    RED,
    SKY,
    UNKNOWN,
    TimeAxis,
    in_words,
    legend_beside,
    name_rows,
)

_BINS, _ROW_INCHES = 500, 0.22


def plot_timeline(
    table: Summary | Table | Sequence[Table],
    face_id: int | None = None,
    input: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A row for each AU, with its intensity and episodes, and for each other kind of event.

    Args:
        table: What `summarize` takes, or what it returns, which is quicker for several people.
        face_id: Needed if the table has several faces.
        input: Needed if it has several videos.
        ax: Axes of your own to draw on.
    """
    summary = table if isinstance(table, Summary) else summarize(table)
    people = summary.findings.traces.people.dropna(subset="step")
    if people.empty:
        raise OccawareError("a timeline needs a face in a video, and the table has none")
    for column, wanted in (("input", None if input is None else str(input)), ("face_id", face_id)):
        choices = people[column].unique().tolist()
        if wanted not in choices and (wanted is not None or len(choices) > 1):
            listed = ", ".join(map(str, choices[:12])) + (" ..." if len(choices) > 12 else "")
            raise OccawareError(f"{column} is {wanted!r}; choose from {listed}")
        people = people if wanted is None else people[people[column] == wanted]
    return timeline(summary, int(people.index[0]), with_traces=True, axis=ax)


def timeline(summary: Summary, person: int, with_traces: bool, axis: Axes | None = None) -> Figure:
    findings, traces = summary.findings, summary.findings.traces
    rows = slice(*traces.bounds[person : person + 2])
    start, end = traces.seconds[rows][0], traces.seconds[rows][-1] + traces.duration[rows][-1]
    name, step = traces.people["input"].iloc[person], traces.people["step"].iloc[person]
    times = TimeAxis.over(start, end, step, _BINS, summary.phases_of(name))
    bins = times.bin_of(traces.seconds[rows] + traces.duration[rows] / 2)
    events = {
        name: events
        for name, events in findings.events.items()
        if not name.startswith("hidden_") or events.spells.rows[rows].any()
    }
    if axis is None:
        (axis,) = times.panels(_ROW_INCHES * len(events))[1]
    else:
        times.apply(axis)
    name_rows(axis, [in_words(name) for name in events])

    is_unknown = [
        ~_was_seen(each.seen[rows], traces.seconds[rows], traces.duration[rows], times)
        for each in events.values()
    ]
    shading = ListedColormap(["white", UNKNOWN])
    extent = (start, end, len(events), 0)
    axis.imshow(is_unknown, shading, aspect="auto", interpolation="none", vmin=0, vmax=1, extent=extent)
    axis.hlines(range(1, len(events)), start, end, "#ececec", lw=0.5)
    episode = SKY if with_traces else BLUE
    key: dict[str, Artist] = {"Cannot tell": Patch(color=UNKNOWN)}
    for row, (name, each) in enumerate(events.items()):
        own = slice(*np.searchsorted(each.spells.first, (rows.start, rows.stop)))
        kind = (
            ("Episode", episode)
            if name in traces.aus
            else ("Hidden", RED)
            if "hidden" in name
            else ("Event", GREEN)
        )
        for (label, colour), chosen in (
            (kind, each.is_counted[own]),
            (("During speech", "#a8dcc9"), ~each.is_counted[own]),
        ):
            if chosen.any():
                axis.add_artist(_bars(each, own, chosen, row, colour, times))
                key[label] = Patch(color=colour)
        if with_traces and name in traces.aus:
            has_intensity = not np.isnan(traces.of(f"{name}_intensity", rows)).all()
            level = traces.intensity_or_probability(name, MAX_INTENSITY, rows) / MAX_INTENSITY
            highest = np.full(times.count, np.nan)
            np.fmax.at(highest, bins, level)
            axis.plot((times.edges[1:] + times.edges[:-1]) / 2, row + 0.9 - 0.8 * highest, color=INK, lw=0.6)
            if not np.isnan(level).all():
                key["Intensity, 0 to 5" if has_intensity else "Probability"] = Line2D(
                    [], [], color=INK, lw=0.8
                )
    legend_beside(axis, handles=list(key.values()), labels=list(key))
    figure = axis.get_figure(root=True)
    assert figure is not None
    return figure


def _was_seen(told: Array, seconds: Array, duration: Array, times: TimeAxis) -> Array:
    """(bins,) whether each could be told for at least half of its time."""
    so_far = np.cumsum(duration * told, dtype=float)
    corners = np.column_stack([seconds, seconds + duration]).ravel()
    totals = np.column_stack([so_far - duration * told, so_far]).ravel()
    return np.asarray(np.diff(np.interp(times.edges, corners, totals)) >= np.diff(times.edges) / 2)


def _bars(events: Events, own: slice, chosen: Array, row: int, colour: str, times: TimeAxis) -> PathPatch:
    """As one outline. Each is wide enough to see, and those that would then touch are one."""
    spells = events.spells[np.arange(own.start, own.stop)[chosen]]
    left, right = spells.onset, np.maximum(spells.offset, spells.onset + (times.end - times.start) / 800)
    apart = left[1:] > right[:-1]
    left, right = left[np.append(True, apart)], right[np.append(apart, True)]
    heights = np.broadcast_to(row + np.array([0.1, 0.1, 0.9, 0.9]), (len(left), 4))
    corners = np.stack([np.column_stack([left, right, right, left]), heights], -1)
    return PathPatch(Outline.make_compound_path_from_polys(corners), color=colour, lw=0)
