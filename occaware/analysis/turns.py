"""Noticing a picture that is on its side or upside down. A model can take such a face for an upright one."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from occaware.analysis.found import FoundFaces
from occaware.analysis.locator import Locator
from occaware.analysis.pieces import Note
from occaware.analysis.reasons import columns_of
from occaware.core.arrays import Array
from occaware.core.faces import MIN_CONFIDENCE
from occaware.core.landmarks import BOX
from occaware.media.images import shrunk
from occaware.media.pixels import turned
from occaware.media.video import Frame

_SURE, _FAIRLY_SURE = 0.99995, 0.99  # confidences; no face that is upside down reaches the first
# A face's mean sigma, in chip units. Above this, it is partly covered, or not upright.
_SHARP = 0.037
_SHARPER = 0.65  # the turned picture's sigma over the picture's own, at most
_PICTURE_SIDE, _FACE_SIDE = 640, 224  # pixels to look at: of a whole picture, and round one face
_EARLY_SECONDS, _EVERY_SECONDS = (0, 1, 2, 4), 10


def _sigma(found: FoundFaces | None, confidence: float) -> float:
    """Of the sharpest face with at least this confidence."""
    if not found:
        return math.inf
    sigmas = found.faces.sigma.mean(1) / found.places.scale
    return float(sigmas[found.faces.confidence >= confidence].min(initial=math.inf))


def is_plainly_upright(found: FoundFaces | None) -> bool:
    return bool(found and (found.faces.confidence.max() >= _SURE or _sigma(found, _FAIRLY_SURE) < _SHARP))


def needed_turn(locator: Locator, image: Array, confidence: Array, boxes: Array) -> int:
    """Degrees clockwise that give a face far sharper landmarks than the image's (n,) faces have, or 0."""
    turns, side = [180, 90, 270], _PICTURE_SIDE
    if confidence.max(initial=0) >= MIN_CONFIDENCE:  # landmarks hardly ever fit a face on its side
        x, y, width, height = boxes[confidence.argmax()]
        left, top = (max(0, int(edge)) for edge in (x - 0.6 * width, y - 0.6 * height))
        image = image[top : max(top, int(y + 1.6 * height)), left : max(left, int(x + 1.6 * width))]
        turns, side = [180], _FACE_SIDE
    if not image.size:
        return 0
    small = shrunk(image, min(1.0, side / max(image.shape)))
    each = locator.find_in_each([turned(small, turn) for turn in turns])
    sigma, turn = min((_sigma(found, _FAIRLY_SURE), turn) for found, turn in zip(each, turns, strict=True))
    if sigma < _SHARP and sigma < _SHARPER * _sigma(locator.find_in_each([small])[0], MIN_CONFIDENCE):
        return turn
    return 0


def turn_note(name: str, turn: int, rotated: int) -> Note:
    fault = "upside down" if turn == 180 else "on its side"
    return Note(f"{name}: is {fault}, so its faces get no answers; give --rotate {(turn + rotated) % 360}")


class TurnWatch:
    """Tries the turns on a few frames of a video, where no face is sure, and takes back wrong rows."""

    def __init__(self, locator: Locator, turn: int = 0, seconds: float | None = None) -> None:
        """`turn` and `seconds` are those of the last frame, if the video is being resumed."""
        self._locator, self.turn = locator, turn
        self._second = None if seconds is None else math.floor(seconds)
        self._samples: deque[tuple[Frame, bool]] = deque()

    def see(self, run: Sequence[Frame]) -> None:
        """Keeps the first frame of each second, until its rows come."""
        for frame in run:
            before, self._second = self._second, math.floor(frame.seconds)
            if self._second != before:
                is_due = before is None or self._second // _EVERY_SECONDS != before // _EVERY_SECONDS
                self._samples.append((frame, is_due or self._second in _EARLY_SECONDS))

    def checked(self, table: pa.Table) -> tuple[pa.Table, int]:
        """The rows, with no face where the picture was turned, and any turn that it was found to need."""
        columns = columns_of(table.select(["input", "frame", "confidence", *BOX]))
        frames, found = columns["frame"], 0
        turns = np.full(len(frames), self.turn)
        while self._samples and self._samples[0][0].number <= frames[-1]:
            frame, is_due = self._samples.popleft()
            rows = (frames == frame.number) & ~np.isnan(columns["confidence"])
            confidence = columns["confidence"][rows]
            best = confidence.max(initial=0)
            if self.turn or (is_due and best < _SURE):
                boxes = np.column_stack([columns[name][rows] for name in BOX])
                turn = needed_turn(self._locator, frame.image, confidence, boxes)
                self.turn = turn if turn or best >= MIN_CONFIDENCE else self.turn
                turns[frames >= frame.number], found = self.turn, turn or found
        return (_without_faces(table, frames, turns > 0) if turns.any() else table), found


def _without_faces(table: pa.Table, frames: Array, wrong: Array) -> pa.Table:
    """Each frame with `wrong` rows keeps the one row of a frame with no face."""
    kept = np.flatnonzero(~wrong | (np.diff(frames, prepend=-1) > 0))
    emptied = table.take(pa.array(kept, mask=wrong[kept]))
    columns = {name: emptied[name] for name in table.column_names}
    columns |= {name: table[name].take(kept) for name in ("input", "frame", "timestamp")}
    return pa.table(columns | {"success": emptied["success"].fill_null(0)})
