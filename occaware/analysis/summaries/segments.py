"""Phases of a lesson, or conditions of an experiment: labelled stretches of time."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from occaware.analysis.summaries.events import Findings
from occaware.analysis.summaries.faces import face_figures
from occaware.analysis.summaries.traces import Traces
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.media.formulas import from_text
from occaware.media.tables import column_name, read_table

_COLUMNS = ("start", "end", "label")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):(?=[0-5]\d(?!\d)))?(\d+(?:[.,]\d*)?(?:[eE][+-]?\d\d?)?)\s*s?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_segments(source: Path | pd.DataFrame, inputs: pd.DataFrame) -> pd.DataFrame:
    """`input`, `start`, `end` and `label`: a row for each segment and each video in `inputs` that has it."""
    if isinstance(source, pd.DataFrame):
        name, row, table = "segments", "segments, row", source.rename(columns=column_name).dropna(how="all")
    else:
        name, row, table = str(source), f"{source}, line", read_table(source, _COLUMNS, lambda _: False)
    if table.empty or not set(_COLUMNS) <= set(table.columns):
        raise OccawareError(f"{name}: needs rows with the columns start, end and label")
    videos = inputs[inputs["step"].notna()]
    if videos.empty:
        raise OccawareError(f"{name}: segments need a video, and the table holds only photos")
    segments, outside = [], []
    for line, cells in table.iterrows():
        place = f"{row} {line}"
        if empty := [column for column in _COLUMNS if pd.isna(cells[column])]:
            raise OccawareError(f"{place}: {empty[0]} is empty")
        start, end = (_seconds(str(cells[column]), f"{place}: {column}") for column in ("start", "end"))
        if end <= start:
            raise OccawareError(f"{place}: ends at {cells['end']}, which is not after {cells['start']}")
        owners = list(
            videos.index if pd.isna(cells.get("input")) else _named(str(cells["input"]), videos, place)
        )
        segments += [(owner, start, end, from_text(str(cells["label"]))) for owner in owners]
        if not (videos.loc[owners, "end"] > start).any():
            outside.append(
                f"{place}: starts at {start:g} s, after the recording's end" if owners
                else f"{place}: the table has no video named {cells['input']}"
            )  # fmt: skip
    if len(outside) == len(table):
        raise OccawareError(f"{outside[0]}; times count from the start of the recording")
    if outside:
        more = f" (and {len(outside) - 1} more)" if len(outside) > 1 else ""
        warnings.warn(f"{outside[0]}{more}", stacklevel=3)
    return pd.DataFrame(segments, columns=["input", *_COLUMNS])


def _seconds(text: str, place: str) -> float:
    if not (match := _TIME.fullmatch(text)) or _THOUSANDS.fullmatch(text):
        raise OccawareError(f"{place} is '{text}'; give seconds such as 90.5, or mm:ss, or h:mm:ss")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _named(text: str, videos: pd.DataFrame, place: str) -> list[str]:
    """By the whole name, or else by the end of its path, with or without the suffix."""
    if (text := from_text(text)) in videos.index:
        return [text]
    wanted = "/" + text.replace("\\", "/").casefold()
    paths = {name: PurePosixPath("/", name.replace("\\", "/").casefold()) for name in videos.index}
    owners = [
        n
        for n, path in paths.items()
        if str(path).endswith(wanted) or f"{path.parent}/{path.stem}".endswith(wanted)
    ]
    if len(owners) > 1:
        raise OccawareError(f"{place}: could name {owners[0]} or {owners[1]}")
    return owners


def rows_by_label(traces: Traces, segments: pd.DataFrame) -> Iterator[tuple[str, Array]]:
    """Segments with one label are pooled."""
    for label, own in segments.groupby("label", sort=False):
        inside = np.zeros(len(traces), bool)
        for name, start, end, _ in own.itertuples(index=False):
            rows = traces.rows_of(name)
            inside[rows] |= (traces.seconds[rows] >= start) & (traces.seconds[rows] < end)
        yield str(label), np.flatnonzero(inside)


def segment_figures(findings: Findings, segments: pd.DataFrame) -> pd.DataFrame:
    """`face_figures` for each label."""
    tables = []
    for label, rows in rows_by_label(findings.traces, segments):
        figures = face_figures(findings, rows)
        figures.insert(2, "label", label)
        tables.append(figures[figures["input"].isin(segments["input"][segments["label"] == label])])
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def labels_at_onset(events: pd.DataFrame, segments: pd.DataFrame) -> pd.Series:
    """Where segments overlap, the label of the last one listed."""
    labels, rows_of = np.full(len(events), None, object), events.groupby("input").indices
    onsets = events["onset"].to_numpy()
    for name, start, end, label in segments.itertuples(index=False):
        rows = rows_of.get(name, np.zeros(0, int))
        labels[rows[(onsets[rows] >= start) & (onsets[rows] < end)]] = label
    return pd.Series(labels, events.index, "str")
