"""The pieces of some photos, which are read in batches."""

from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path

import numpy as np

from occaware.analysis.answers import Answers, FrameFaces
from occaware.analysis.columns import Columns
from occaware.analysis.found import FoundFaces
from occaware.analysis.inputs import Picture, Source, name_of
from occaware.analysis.locator import Locator
from occaware.analysis.overlay import write_photo_overlay
from occaware.analysis.pieces import Mark, Piece
from occaware.analysis.turns import is_plainly_upright, needed_turn, turn_note
from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.core.spec import ModelSpec
from occaware.media.images import NotAStill, read_pages
from occaware.media.pixels import turned
from occaware.media.video import Frame, holds_video

BATCH_BYTES = 30_000_000
_FRUITLESS_TRIES = 8  # photos with no face that are tried in every turn, before that is given up


class PhotoReader:
    """Threads may share one."""

    def __init__(
        self, locator: Locator, spec: ModelSpec, columns: Columns, rotate: int, overlays: Mapping[Path, Path]
    ) -> None:
        self._locator, self._spec, self._columns = locator, spec, columns
        self._rotate, self._overlays = rotate, overlays
        self._fruitless = 0

    def pieces(
        self, sources: list[tuple[int, Source]], as_video: Callable[[int, Source], Iterable[Piece]]
    ) -> Generator[Piece]:
        """Of sources with their places in the job. `as_video` takes a file that proves to be one."""
        batch: list[tuple[Source, Frame]] = []
        for index, source in sources:
            try:
                for number, image in enumerate(_pages(source)):
                    batch.append((source, Frame(number, 0.0, turned(image, self._rotate))))
                    if sum(page.image.size for _, page in batch) > BATCH_BYTES:
                        yield from self._read(batch)
                        batch = []
            except MediaError as error:
                yield from self._read(batch)
                batch = []
                is_video = isinstance(error, NotAStill) and isinstance(source, Path) and holds_video(source)
                yield from as_video(index, source) if is_video else [error]
            if index == sources[-1][0] or not batch:
                yield from self._read(batch)
                yield Mark(index + 1)

    def _read(self, batch: list[tuple[Source, Frame]]) -> Generator[Piece]:
        if not batch:
            return
        frames = []
        each = self._locator.find_in_each([page.image for _, page in batch])
        for (source, page), found in zip(batch, each, strict=True):
            if not is_plainly_upright(found) and (turn := self._turn(page.image, found)):
                yield turn_note(name_of(source), turn, self._rotate)
                found = None if found and found.fitted.any() else found
            frames.append(FrameFaces.of(name_of(source), page, found))
            if isinstance(source, Path) and source in self._overlays:
                answers = Answers.of(self._spec, frames[-1:])
                write_photo_overlay(self._overlays[source], page, answers, self._spec.aus)
        yield self._columns.table(Answers.of(self._spec, frames))

    def _turn(self, image: Array, found: FoundFaces | None) -> int:
        if found and found.fitted.any():
            return needed_turn(self._locator, image, found.faces.confidence, found.boxes)
        if self._fruitless >= _FRUITLESS_TRIES:
            return 0
        turn = needed_turn(self._locator, image, np.zeros(0), np.zeros((0, 4)))
        self._fruitless = 0 if turn else self._fruitless + 1
        return turn


def _pages(source: Source) -> Iterable[Array]:
    assert isinstance(source, Path | Picture)
    return read_pages(source) if isinstance(source, Path) else [source.image]
