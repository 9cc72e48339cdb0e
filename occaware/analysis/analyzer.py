"""Photos and video in, a table of action units out."""

import logging
import math
import re
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from occaware.analysis.chip_model import ChipModel
from occaware.analysis.columns import Columns
from occaware.analysis.data_frames import to_frame
from occaware.analysis.exports import SHIPPED, export_path, exported_model
from occaware.analysis.inputs import (
    Input,
    Picture,
    Reading,
    Source,
    is_still,
    name_left_out,
    name_of,
    path_of,
    sources_of,
)
from occaware.analysis.locator import Locator
from occaware.analysis.overlay import VideoOverlay
from occaware.analysis.photo_pieces import BATCH_BYTES, PhotoReader
from occaware.analysis.pieces import Mark, Note, Piece
from occaware.analysis.prefetch import Prefetcher, ThreadPool
from occaware.analysis.session import Session
from occaware.analysis.states import read_weights
from occaware.analysis.tracking import Tracker
from occaware.analysis.video_pieces import VideoReader
from occaware.core.errors import MediaError, OccawareError, require_positive
from occaware.media.progress import usable_cores

if TYPE_CHECKING:
    import pandas as pd

_PHOTOS_PER_TASK, _FEW_TASKS = {"cpu": 32, "cuda": 128}, 8
_PIECES_AHEAD = 512
_AS_THEY_ARE, _START = Reading(), Mark()


class Analyzer:
    """Reads action units from images and video, and says what it could not see.

    It can be pickled, and used after a fork.

    Args:
        checkpoint: A model that you trained. The default is the shipped one.
        detector: `yunet`, `cascade` (frontal, uncovered faces) or `none` (the image is one face).
        fps: Video frames to analyse per second. The default is every frame.
        landmarks: Adds the 70 landmarks and their sigmas, in pixels.
        states: A classroom state matrix of your own.
        workers: Threads. The default is one per core.
        device: `cpu`, or `cuda` to run the models on a GPU.
    """

    def __init__(
        self,
        checkpoint: str | Path | None = None,
        detector: str = "yunet",
        fps: float | None = None,
        landmarks: bool = False,
        states: str | Path | None = None,
        workers: int | None = None,
        device: str = "cpu",
    ) -> None:
        require_positive(fps=fps, workers=workers)
        self._fps = fps
        self._workers = workers or usable_cores()
        pool = ThreadPool(self._workers)
        path, shipped = exported_model(checkpoint), export_path(SHIPPED)
        self._model = ChipModel(path, pool, device)
        if (task := self._model.spec.task) != "action_units":
            raise OccawareError(f"{checkpoint}: holds a model for {task}, not for action units")
        # Only the shipped model is known to refuse the detector's false finds.
        checker, reader = (
            (self._model, None) if path == shipped else (ChipModel(shipped, pool, device), self._model)
        )
        self._locator = Locator(detector, checker, reader, pool, device)
        self._photos_per_task = _PHOTOS_PER_TASK[device]
        self._columns = Columns(self._model.spec, read_weights(Path(states) if states else None), landmarks)
        model, matrix = None if path == shipped else path, Path(states).absolute() if states else None
        self._arguments = (model, detector, fps, landmarks, matrix, workers, device)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def analyze(
        self,
        inputs: Input | Iterable[Input],
        *,
        rotate: int = 0,
        stream: int | None = None,
        frame_rate: float | None = None,
    ) -> pd.DataFrame:
        """One row per face per frame, for a file, a folder, an RGB array, a PIL image, or any number of them.

        If nothing can be read, this raises. Otherwise an unreadable or damaged file gives a warning, and
        is listed in the result's `attrs["problems"]`. `attrs["left_out"]` has a folder's other files.

        Args:
            rotate: Turns each picture clockwise first, by 90, 180 or 270 degrees.
            stream: Which of a file's video streams to read, from 0.
            frame_rate: Takes arrays or images, or numbered pictures in a folder, as the frames of one video.
        """
        reading, left_out = Reading(rotate, stream, frame_rate), list[Path]()
        pieces = self.stream(sources_of(inputs, reading, left_out), reading=reading)
        results = [piece for piece in pieces if not isinstance(piece, Mark)]
        problems = [piece for piece in results if isinstance(piece, MediaError)]
        if not (tables := [piece for piece in results if isinstance(piece, pa.Table)]):
            raise problems[0] if problems else OccawareError("there is no input to analyse")
        for problem in problems:
            warnings.warn(f"{problem}; the table is incomplete", stacklevel=2)
        for note in (piece for piece in results if isinstance(piece, Note)):
            warnings.warn(re.sub(r"--(rotate|stream) (\d+)", r"\1=\2", note.text), stacklevel=2)
        if left_out:
            logging.getLogger("occaware").warning(name_left_out(left_out))
        table = to_frame(pa.concat_tables(tables))
        table.attrs = {"problems": list(map(str, problems)), "left_out": list(map(str, left_out))}
        return table

    def session(self, name: str = "session") -> Session:
        """For a camera, or a loop of one's own. `name` fills the column `input`."""
        return Session(name, self._model.spec, Tracker(self._model, self._locator.search), self._columns)

    def stream(
        self,
        sources: Iterable[Source],
        overlays: Mapping[Path, Path] | None = None,
        reading: Reading = _AS_THEY_ARE,
        after: Mark = _START,
    ) -> Generator[Piece]:
        """The pieces of the table in the sources' order, from a mark that an earlier stream gave."""
        spec, drawn = self._model.spec, overlays or {}
        photos = PhotoReader(self._locator, spec, self._columns, reading.rotate, drawn)

        def video(index: int, source: Source) -> Generator[Piece]:
            within, path = after.video if index == after.done else None, path_of(source)
            size = within.overlay_size if within else 0
            overlay = VideoOverlay(drawn[path], spec.aus, size) if path and path in drawn else None
            reader = VideoReader(source, reading, self._fps, within)
            return reader.pieces(index, self.session(name_of(source)), self._locator, overlay)

        tasks = (
            photos.pieces(task, video) if is_still(task[0][1]) else video(*task[0])
            for task in self._tasks(sources, after.done)
        )
        running: deque[Prefetcher[Piece]] = deque()
        try:
            while True:
                for task in islice(tasks, self._workers - len(running)):
                    running.append(Prefetcher(task, _PIECES_AHEAD))
                if not running:
                    return
                yield from running[0]
                running.popleft()
        finally:
            for started in running:
                started.close()

    def _tasks(self, sources: Iterable[Source], first: int) -> Iterator[list[tuple[int, Source]]]:
        """Some photos, or one video, with their places among the sources."""
        # Not by the number of workers: a batch's size can change the last decimal.
        per_task = self._photos_per_task
        if isinstance(sources, Sized):
            per_task = min(per_task, math.ceil(len(sources) / _FEW_TASKS))
        task: list[tuple[int, Source]] = []
        for index, source in islice(enumerate(sources), first, None):
            held = sum(taken.image.nbytes for _, taken in task if isinstance(taken, Picture))
            has_room = len(task) < per_task and held < BATCH_BYTES
            if task and not (has_room and is_still(source) and is_still(task[0][1])):
                yield task
                task = []
            task.append((index, source))
        if task:
            yield task
