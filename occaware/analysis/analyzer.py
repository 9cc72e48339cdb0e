"""Photos and video in, a table of action units out."""

import os
import time
import warnings
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from occaware.action_units.states import read_matrix
from occaware.analysis.background import Ahead
from occaware.analysis.columns import Columns, Sighting
from occaware.analysis.inputs import Input, Source, frames_of, is_still, list_sources, name_of
from occaware.analysis.models import exported_model
from occaware.analysis.overlay import OverlayFile
from occaware.analysis.tracking import Tracker
from occaware.errors import MediaError, OccawareError, require_positive
from occaware.faces.locator import ChipModel, Locator

_PHOTOS_PER_TASK = 16
_FLUSH_SECONDS = 0.25
_TABLES_AHEAD = 256

Piece: TypeAlias = pa.Table | MediaError


class Analyzer:
    """Reads action units from images and video, and says what it could not see.

    Args:
        checkpoint: A model that you trained. The default is the shipped one.
        detector: `yunet`, `cascade` (frontal, uncovered faces) or `none` (the image is one face).
        fps: Video frames to analyse per second. The default is every frame.
        landmarks: Adds the 70 landmarks and their sigmas, in pixels.
        states: A classroom state matrix of your own.
        workers: Threads. The default is one per core.
    """

    def __init__(
        self,
        checkpoint: str | Path | None = None,
        detector: str = "yunet",
        fps: float | None = None,
        landmarks: bool = False,
        states: str | Path | None = None,
        workers: int | None = None,
    ) -> None:
        require_positive(fps=fps, workers=workers)
        self._fps = fps
        self._workers = workers or (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        )
        pool = ThreadPoolExecutor(self._workers)
        self._model = ChipModel(exported_model(checkpoint), pool)
        if self._model.header.get("task") != "action_units":
            raise OccawareError(f"{checkpoint}: is not an occaware model for action units")
        self._locator = Locator(detector, pool)
        self._columns = Columns(self._model.header, read_matrix(Path(states) if states else None), landmarks)

    def analyze(self, inputs: Input | Sequence[Input]) -> pd.DataFrame:
        """One row per face per frame, for a file, a folder, an RGB uint8 array, or a list of them.

        If nothing can be read, this raises. Otherwise an unreadable or truncated file gives a
        warning, and is listed in the result's `attrs["problems"]`.
        """
        pieces = list(self.stream(list_sources(inputs if isinstance(inputs, list | tuple) else [inputs])))  # type: ignore[list-item]
        problems = [piece for piece in pieces if isinstance(piece, MediaError)]
        if len(problems) == len(pieces):
            raise problems[0] if problems else OccawareError("there is no input to analyse")
        for problem in problems:
            warnings.warn(f"{problem}; the table is incomplete", stacklevel=2)
        table: pd.DataFrame = pa.concat_tables(p for p in pieces if not isinstance(p, MediaError)).to_pandas()
        table.attrs["problems"] = [str(problem) for problem in problems]
        return table

    def stream(
        self, sources: list[Source], overlays: Mapping[Path, Path] | None = None
    ) -> Generator[Piece, None, None]:
        """Pieces of the table in the sources' order, and the error of each source that fails."""
        tasks: list[list[Source]] = []
        per_task = min(_PHOTOS_PER_TASK, -(-len(sources) // self._workers))
        for source in sources:
            if tasks and len(tasks[-1]) < per_task and is_still(source) and is_still(tasks[-1][0]):
                tasks[-1].append(source)
            else:
                tasks.append([source])
        running: deque[Ahead[Piece]] = deque()
        try:
            while tasks or running:
                while tasks and len(running) < self._workers:
                    running.append(Ahead(self._pieces(tasks.pop(0), overlays or {}), _TABLES_AHEAD))
                yield from running[0]
                running.popleft()
        finally:
            for task in running:
                task.close()

    def _pieces(self, sources: list[Source], overlays: Mapping[Path, Path]) -> Generator[Piece, None, None]:
        sightings: list[Sighting] = []
        problems, flushed = [], time.monotonic()
        for source in sources:
            try:
                with closing(
                    self._watch(source, overlays.get(source) if isinstance(source, Path) else None)
                ) as watched:
                    for sighting in watched:
                        sightings.append(sighting)
                        if time.monotonic() - flushed > _FLUSH_SECONDS:
                            yield self._columns.table(sightings)
                            sightings, flushed = [], time.monotonic()
            except MediaError as error:
                problems.append(error)
        if sightings:
            yield self._columns.table(sightings)
        yield from problems

    def _watch(self, source: Source, overlay: Path | None) -> Generator[Sighting, None, None]:
        tracker, name = Tracker(self._model, self._locator.find), name_of(source)
        with ExitStack() as stack:
            drawing = stack.enter_context(closing(OverlayFile(overlay))) if overlay else None
            for frame in stack.enter_context(closing(frames_of(source, self._fps))):
                faces, size = (
                    tracker.update(frame.image, frame.seconds),
                    (frame.image.shape[1], frame.image.shape[0]),
                )
                if drawing:
                    shown = faces and self._columns.interpret(faces, np.array([size]))
                    drawing.write(frame, shown, self._model.header["aus"])
                yield Sighting(name, frame.number, frame.seconds, size, faces)
