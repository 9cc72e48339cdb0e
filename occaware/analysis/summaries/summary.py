"""`occaware.summarize`, and the folder that `occaware summarize` writes."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from occaware.analysis.summaries.elan import eaf_names, eaf_text, is_untouched_eaf
from occaware.analysis.summaries.events import Findings
from occaware.analysis.summaries.faces import face_figures
from occaware.analysis.summaries.segments import labels_at_onset, read_segments, segment_figures
from occaware.analysis.summaries.traces import read_traces
from occaware.core.errors import OccawareError
from occaware.media.storage import refuse_overwriting, refuse_replacing, write_text
from occaware.media.tables import header_of, write_csv

type Table = str | Path | pd.DataFrame

_DIGITS = 10  # milliseconds, in the longest recording
_ANY_AU = re.compile(r"AU\d\d_(seconds|rate|share|intensity|present|rest)")


class Summary:
    """Events, and figures per person."""

    def __init__(self, findings: Findings, phases: pd.DataFrame | None) -> None:
        self.findings, self.phases = findings, phases

    @cached_property
    def faces(self) -> pd.DataFrame:
        """A row for each `input` and `face_id`."""
        return face_figures(self.findings)

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each AU episode, blink, and spell of speaking, looking away or a hidden part."""
        events = self.findings.table()
        return events if self.phases is None else events.assign(label=labels_at_onset(events, self.phases))

    @cached_property
    def segments(self) -> pd.DataFrame | None:
        """As `faces`, for each `label` of the segments."""
        return None if self.phases is None else segment_figures(self.findings, self.phases)

    def phases_of(self, name: str) -> pd.DataFrame | None:
        """The segments of one input."""
        return None if self.phases is None else self.phases[self.phases["input"] == name]

    def write(self, folder: str | Path, elan: bool = False, keep: Sequence[Path] = ()) -> list[Path]:
        """Returns the files written. It replaces only an earlier summary's, and none of those in `keep`."""
        folder, inputs = Path(folder).expanduser(), self.findings.traces.inputs
        if folder.exists() and not folder.is_dir():
            raise OccawareError(f"{folder}: is a file; a summary is written into a folder")
        named = {"faces": self.faces, "events": self.events, "faces_by_segment": self.segments}
        tables = {folder / f"{name}.csv": table for name, table in named.items() if table is not None}
        videos = eaf_names(list(inputs.index[inputs["step"].notna()]) if elan else [])
        annotations = {folder / "elan" / name: video for video, name in videos.items()}
        refuse_overwriting([*tables, *annotations], keep)
        for path, table in tables.items():
            refuse_replacing(path, partial(_has_columns_of, table), "a summary's table")
        for path in annotations:
            refuse_replacing(path, is_untouched_eaf, "an ELAN file as occaware wrote it")
        for path, table in tables.items():
            write_csv(path, table, _DIGITS)
        rows_of = self.events.groupby("input").indices
        for path, video in annotations.items():
            write_text(path, eaf_text(video, self.events.iloc[rows_of.get(video, [])]))
        return [*tables, *annotations]


def _has_columns_of(table: pd.DataFrame, path: Path) -> bool:
    """Those of another model or other segments too, but none that a person has added."""
    old, new = (
        [name for name in names if name != "label" and not _ANY_AU.fullmatch(name)]
        for names in (header_of(path), table.columns)
    )
    return old == new


def summarize(tables: Table | Sequence[Table], segments: Table | None = None) -> Summary:
    """Finds the events in predictions, and works out each person's figures.

    Args:
        tables: What `Analyzer` returned, the path of a table from `occaware predict`, or a list of them.
        segments: A table or file with `start`, `end` and `label`, and optionally `input`.
    """
    each = [tables] if isinstance(tables, str | Path | pd.DataFrame) else tables
    traces = read_traces([_source(table) for table in each])
    phases = None if segments is None else read_segments(_source(segments), traces.inputs)
    return Summary(Findings(traces), phases)


def _source(table: Table) -> Path | pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else Path(table).expanduser()
