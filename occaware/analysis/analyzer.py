"""Photos and video in, a table of action units out."""

import math
import warnings
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from occaware.analysis.answers import Answers, FrameFaces
from occaware.analysis.chip_model import ChipModel
from occaware.analysis.columns import Columns
from occaware.analysis.exports import SHIPPED, export_path, exported_model
from occaware.analysis.inputs import Input, Source, frame_runs, is_still, list_sources, name_of, photo_batches
from occaware.analysis.locator import Locator
from occaware.analysis.overlay import OverlayFile
from occaware.analysis.prefetch import Prefetcher
from occaware.analysis.session import Session
from occaware.analysis.states import read_weights
from occaware.analysis.tracking import Tracker
from occaware.core.errors import MediaError, OccawareError, require_positive
from occaware.media.progress import usable_cores

if TYPE_CHECKING:
    import pandas as pd

_PHOTOS_PER_TASK, _FEW_TASKS = {"cpu": 16, "cuda": 128}, 8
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
        pool = ThreadPoolExecutor(self._workers)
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

    def analyze(self, inputs: Input | Sequence[Input]) -> "pd.DataFrame":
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

    def session(self, name: str = "session") -> Session:
        """For a camera, or a loop of one's own. `name` fills the column `input`."""
        return Session(name, self._model.spec, Tracker(self._model, self._locator.search), self._columns)

    def stream(
        self, sources: list[Source], overlays: Mapping[Path, Path] | None = None
    ) -> Generator[Piece, None, None]:
        """Pieces of the table in the sources' order, and the error of each source that fails."""
        tasks: list[list[Source]] = []
        # Not by the number of workers: a batch's size can change the last decimal.
        per_task = min(self._photos_per_task, math.ceil(len(sources) / _FEW_TASKS))
        for source in sources:
            if tasks and len(tasks[-1]) < per_task and is_still(source) and is_still(tasks[-1][0]):
                tasks[-1].append(source)
            else:
                tasks.append([source])
        running: deque[Prefetcher[Piece]] = deque()
        try:
            while tasks or running:
                while tasks and len(running) < self._workers:
                    running.append(Prefetcher(self._pieces(tasks.pop(0), overlays or {}), _TABLES_AHEAD))
                yield from running[0]
                running.popleft()
        finally:
            for task in running:
                task.close()

    def _pieces(self, sources: list[Source], overlays: Mapping[Path, Path]) -> Generator[Piece, None, None]:
        """Of some photos, or of one video."""
        first = sources[0]
        if isinstance(first, Path) and not is_still(first):
            return self._video(first, overlays.get(first))
        return self._photos(sources, overlays)

    def _photos(self, sources: list[Source], overlays: Mapping[Path, Path]) -> Generator[Piece, None, None]:
        problems: list[MediaError] = []
        spec = self._model.spec
        for batch in photo_batches(sources, problems):
            found = self._locator.find_in_each([frame.image for _, frame in batch])
            frames = []
            for (source, frame), faces in zip(batch, found, strict=True):
                frames.append(FrameFaces.of(name_of(source), frame, faces))
                if isinstance(source, Path) and source in overlays:
                    OverlayFile(overlays[source], spec.aus).draw([frame], Answers.of(spec, frames[-1:]))
            yield self._columns.table(Answers.of(spec, frames))
        yield from problems

    def _video(self, path: Path, overlay: Path | None) -> Generator[Piece, None, None]:
        with closing(Prefetcher(frame_runs(path, self._fps), depth=1)) as runs, ExitStack() as files:
            drawing = overlay and files.enter_context(closing(OverlayFile(overlay, self._model.spec.aus)))
            try:
                yield from self.session(name_of(path)).tables(runs, drawing.draw if drawing else None)
            except MediaError as error:
                yield error
