"""A job's table, with a record from which the job carries on if it is stopped."""

import filecmp
import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from occaware.analysis.growing_tables import Extent, GrowingCsv, GrowingParquet
from occaware.analysis.pieces import Mark, Note, Piece, VideoMark
from occaware.analysis.reasons import columns_of, count_outcomes
from occaware.analysis.table_files import incomplete_path, is_predictions_table
from occaware.core.errors import MediaError, OccawareError
from occaware.media.storage import refuse_replacing
from occaware.media.video_clock import Bookmark

_SAVE_EVERY = (0.5, 10.0)  # seconds: at first, and at most
_SHARE_AT_RISK = 0.05  # of the time so far
_HEADER = "record"


@dataclass(frozen=True)
class Record:
    """Of the rows that are on disk."""

    extent: Extent = Extent()
    mark: Mark = Mark()
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)


class JobOutput:
    """Rows go beside the output until `finish`, so an earlier table stays whole. Hold `sole_writer`."""

    def __init__(
        self, path: Path, identity: str = "", formatted: Callable[[pa.Table], pa.Table] = lambda table: table
    ) -> None:
        """`identity` stands for all that the rows depend on."""
        self._path, self._identity, self._formatted = path, identity, formatted
        self.incomplete = incomplete_path(path)
        self._table = (GrowingCsv if path.suffix.lower() == ".csv" else GrowingParquet)(self.incomplete)
        self._record_file = path.with_name(f".{path.name}.resume")
        self._next_record_file = path.with_name(f".{path.name}.resume-next")
        self.record = Record()
        self._waiting: list[Piece] = []
        self._started = self._saved_at = time.monotonic()
        for existing in [path] if self.incomplete.is_dir() else [path, self.incomplete]:
            refuse_replacing(existing, is_predictions_table, "a table as `occaware predict` writes it")
        if path.exists() and not os.access(path, os.W_OK):
            raise OccawareError(f"{path}: is read-only; choose another output")

    def stopped_record(self) -> Record | None:
        """What the same job left when it was stopped, if its rows are still as it wrote them."""
        try:
            identity, record = _read_record(self._record_file)
        except OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile:
            return None
        return record if identity == self._identity and self._table.holds(record.extent) else None

    def add(self, piece: Piece) -> None:
        self._waiting.append(piece)
        if isinstance(piece, Mark):
            now, (least, most) = time.monotonic(), _SAVE_EVERY
            if now - self._saved_at >= min(max(least, _SHARE_AT_RISK * (now - self._started)), most):
                self.save()

    def save(self) -> None:
        """Writes the pieces up to the last mark. If it is interrupted, it can be called again."""
        self._write_rows()
        if self.record.extent.rows:
            _write_record(self._next_record_file, self._identity, self.record)
            self._next_record_file.replace(self._record_file)
        self._saved_at = time.monotonic()

    def _write_rows(self) -> None:
        marks = [(i, piece) for i, piece in enumerate(self._waiting) if isinstance(piece, Mark)]
        if not marks:
            return
        (end, mark), old = marks[-1], self.record
        pieces = self._waiting[:end]
        new = replace(
            old,
            mark=mark,
            problems=old.problems + [str(piece) for piece in pieces if isinstance(piece, MediaError)],
            notes=old.notes + [piece.text for piece in pieces if isinstance(piece, Note)],
        )
        if tables := [piece for piece in pieces if isinstance(piece, pa.Table)]:
            table = pa.concat_tables(tables).combine_chunks()
            outcomes = old.outcomes + _outcomes(table)
            new = replace(
                new, extent=self._table.append(old.extent, self._formatted(table)), outcomes=outcomes
            )
        self.record, self._waiting = new, self._waiting[end + 1 :]

    def finish(self) -> Path | None:
        """If inputs failed, the earlier table may hold rows that this one lacks: returns where it is kept."""
        self._write_rows()
        if not self.record.extent.rows:
            return None
        whole, backup = self._table.whole(self.record.extent), None
        if self._path.exists():
            shutil.copymode(self._path, whole)
            if self.record.problems and not filecmp.cmp(self._path, whole, shallow=False):
                names = (self._path.with_name(f"{self._path.name}.bak{n or ''}") for n in count())
                backup = self._path.rename(next(name for name in names if not name.exists()))
        whole.replace(self._path)
        self._table.remove()
        self._record_file.unlink(missing_ok=True)
        self._next_record_file.unlink(missing_ok=True)
        return backup


def _outcomes(table: pa.Table) -> Counter[str]:
    if "success" not in table.column_names:  # a motion model's
        return Counter()
    columns = columns_of(table)
    return count_outcomes(columns) + Counter(no_face=int((columns["success"] == 0).sum()))


def _write_record(path: Path, identity: str, record: Record) -> None:
    video = record.mark.video
    header = vars(record) | {
        "identity": identity,
        "mark": record.mark.done,
        "video": video and [video.bookmark, video.share, video.turn, video.overlay_size],
    }
    with path.open("wb") as file:
        arrays = {_HEADER: np.array(json.dumps(header))} | (video.session if video else {})
        np.savez(file, **arrays)  # type: ignore[arg-type]
        file.flush()
        os.fsync(file.fileno())


def _read_record(path: Path) -> tuple[str, Record]:
    with path.open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    header, video = json.loads(arrays.pop(_HEADER).item()), None
    if header["video"]:
        bookmark, share, turn, overlay_size = header["video"]
        video = VideoMark(Bookmark(*bookmark), share, turn, overlay_size, arrays)
    mark, outcomes = Mark(header["mark"], video), Counter(header["outcomes"])
    return header["identity"], Record(
        Extent(*header["extent"]), mark, header["problems"], header["notes"], outcomes
    )
