"""The pieces of one video, with marks from which a later job can carry on."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from occaware.analysis.inputs import FrameStream, Reading, Source, in_runs, name_of
from occaware.analysis.locator import Locator
from occaware.analysis.overlay import VideoOverlay
from occaware.analysis.pieces import Mark, Note, Piece, VideoMark
from occaware.analysis.prefetch import Prefetcher
from occaware.analysis.session import Session
from occaware.analysis.turns import TurnWatch, turn_note
from occaware.core.errors import MediaError
from occaware.media.frame_folders import FrameFolder
from occaware.media.video import Frame, VideoFile, Wanted, at_rate
from occaware.media.video_clock import Bookmark

_MARK_EVERY = 0.5  # seconds of work


class VideoReader:
    def __init__(self, source: Source, reading: Reading, fps: float | None, after: VideoMark | None) -> None:
        self._source, self._reading, self._fps, self._after = source, reading, fps, after
        self._file = VideoFile(source, reading.stream) if isinstance(source, Path) else None
        self._last_number = source.numbers()[-1] if isinstance(source, FrameFolder) else 0
        self._bookmark: Bookmark | None = None  # of the last frame that the session took

    def pieces(
        self, index: int, session: Session, locator: Locator, overlay: VideoOverlay | None
    ) -> Generator[Piece]:
        """`index` is the video's place in the job."""
        name, after, told = name_of(self._source), self._after, 0
        watch = TurnWatch(locator, after.turn, after.bookmark.seconds) if after else TurnWatch(locator)
        if after:
            session.restore(after.session)
        with ExitStack() as stack:
            decoding = Prefetcher(in_runs(self._frames(), self._reading.rotate), depth=1)
            runs = iter(stack.enter_context(closing(decoding)))
            draw = stack.enter_context(closing(overlay)).draw if overlay else None
            try:
                for first in runs:
                    for unchecked in session.tables(self._stretch(chain([first], runs), watch), draw):
                        table, turn = watch.checked(unchecked)
                        if turn and not told:
                            yield turn_note(name, told := turn, self._reading.rotate)
                        yield table
                    yield from self._remarks()
                    if at := self._bookmark:
                        size = overlay.flush() if overlay else 0
                        yield Mark(
                            index, VideoMark(at, self._share(at), watch.turn, size, session.snapshot())
                        )
            except MediaError as error:
                yield error
            if overlay:
                overlay.finish()
        yield from self._remarks()
        yield Mark(index + 1)

    def _remarks(self) -> Iterator[Note]:
        while self._file and self._file.remarks:
            yield Note(f"{name_of(self._source)}: {self._file.remarks.pop(0)}")

    def _frames(self) -> Generator[Frame]:
        wanted, after = at_rate(self._fps), self._after.bookmark if self._after else None
        if after:
            wanted(after.number, after.seconds)  # so that the same frames are picked from there on
        if self._file:
            return self._file.frames(wanted, after)
        assert self._reading.frame_rate and isinstance(self._source, FrameFolder | FrameStream)
        if isinstance(self._source, FrameFolder):
            return self._source.frames(self._reading.frame_rate, wanted, after)
        return _timed(self._source, self._reading.frame_rate, wanted)

    def _stretch(self, runs: Iterator[Sequence[Frame]], watch: TurnWatch) -> Iterator[Sequence[Frame]]:
        """The runs up to the next mark. One within a run would change a resumed job's batches and values."""
        end = time.monotonic() + _MARK_EVERY
        for run in runs:
            watch.see(run)
            self._bookmark = run[-1].bookmark
            yield run
            if time.monotonic() >= end:
                return

    def _share(self, bookmark: Bookmark) -> float:
        done, whole = (
            (bookmark.seconds, self._file.duration) if self._file else (bookmark.number, self._last_number)
        )
        return min(1.0, done / whole) if whole > 0 else 0.0


def _timed(stream: FrameStream, rate: float, wanted: Wanted) -> Generator[Frame]:
    for number, image in enumerate(stream.images):
        if wanted(number, number / rate):
            yield Frame(number, number / rate, image)
