"""One video or camera: frames in, rows out, with ids and steady answers that carry on."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING

import pyarrow as pa

from occaware.analysis.answers import Answers, FrameFaces
from occaware.analysis.columns import Columns
from occaware.analysis.data_frames import to_frame
from occaware.analysis.inputs import RUN_FRAMES, as_rgb
from occaware.analysis.steadying import Steadier
from occaware.analysis.tracking import Tracker
from occaware.core.arrays import Array
from occaware.core.errors import MediaError, OccawareError
from occaware.core.spec import ModelSpec
from occaware.media.video import Frame

if TYPE_CHECKING:
    import pandas as pd

_FLUSH_SECONDS = 0.25

Drawer = Callable[[Sequence[Frame], Answers], None]


class Session:
    def __init__(self, name: str, spec: ModelSpec, tracker: Tracker, columns: Columns) -> None:
        self._name, self._spec, self._tracker, self._columns = name, spec, tracker, columns
        self._steadier = Steadier(spec)
        self._frames, self._seconds = 0, -math.inf

    def process(self, rgb: Array, seconds: float) -> pd.DataFrame:
        """The rows of one RGB frame. `seconds` is its time on any clock, and must not run backwards."""
        if not isinstance(seconds, Real) or not math.isfinite(seconds):
            raise OccawareError(f"seconds must be a finite number, not {seconds!r}")
        if seconds < self._seconds:
            raise OccawareError(f"seconds went back from {self._seconds} to {seconds}; start a new session")
        (table,) = self.tables([[Frame(self._frames, float(seconds), as_rgb(rgb))]])
        self._frames, self._seconds = self._frames + 1, seconds
        return to_frame(table)

    def tables(self, runs: Iterable[Sequence[Frame]], draw: Drawer | None = None) -> Generator[pa.Table]:
        """The rows of `frame_runs`, in pieces of whole frames. If the runs break off, so does this."""
        frames: list[FrameFaces] = []
        pictures: list[Frame] = []
        flushed, problem = time.monotonic(), None
        try:
            for frame, found in self._tracker.track(runs):
                frames.append(FrameFaces.of(self._name, frame, found))
                pictures += [frame] if draw else []
                if time.monotonic() - flushed > _FLUSH_SECONDS or len(pictures) >= 2 * RUN_FRAMES:
                    yield self._table(frames, pictures, draw)
                    frames, pictures, flushed = [], [], time.monotonic()
        except MediaError as error:
            problem = error
        if frames:
            yield self._table(frames, pictures, draw)
        if problem:
            raise problem

    def _table(self, frames: list[FrameFaces], pictures: list[Frame], draw: Drawer | None) -> pa.Table:
        answers = self._steadier(Answers.of(self._spec, frames))
        if draw:
            draw(pictures, answers)
        return self._columns.table(answers)

    def snapshot(self) -> dict[str, Array]:
        """Plain arrays, from which `restore` carries on after the last piece that `tables` gave."""
        return self._tracker.snapshot() | self._steadier.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._tracker.restore(snapshot)
        self._steadier.restore(snapshot)
