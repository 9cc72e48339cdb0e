"""What `predict` tells its user: how far it is, what went wrong, and how many faces got answers."""

import sys
import time
from collections import Counter
from datetime import timedelta
from itertools import accumulate

import pyarrow as pa

from occaware.analysis.job_output import Record
from occaware.analysis.pieces import Mark, Note, Piece
from occaware.analysis.reasons import IN_WORDS
from occaware.core.errors import MediaError

_LOG_EVERY = 300  # seconds
_BAR = "{percentage:3.0f}%|{bar}| {desc}, {remaining} left"


class JobProgress:
    """A bar on a terminal; in a log, a plain line now and then. Work is measured in the inputs' bytes."""

    def __init__(self, sizes: list[int], before: Record) -> None:
        self._sizes = [max(1, size) for size in sizes]
        self._starts = list(accumulate(self._sizes, initial=0))
        self._rows, self._first = before.extent.rows, self._position(before.mark)
        self._started = self._logged = time.monotonic()
        self._bar, self._told = None, set[str]()
        for line in [f"error: {text}" for text in before.problems] + [
            f"note: {text}" for text in before.notes
        ]:
            self._tell(line)
        if sys.stderr.isatty():
            from tqdm import tqdm  # slow to import

            total, first = self._starts[-1], self._first
            self._bar = tqdm(total=total, initial=first, leave=False, delay=1, smoothing=0, bar_format=_BAR)

    def show(self, piece: Piece) -> None:
        if isinstance(piece, pa.Table):
            self._rows += len(piece)
        elif isinstance(piece, MediaError):
            self._tell(f"error: {piece}")
        elif isinstance(piece, Note):
            self._tell(f"note: {piece.text}")
        else:
            self._advance(piece)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _position(self, mark: Mark) -> int:
        return self._starts[mark.done] + (
            round(mark.video.share * self._sizes[mark.done]) if mark.video else 0
        )

    def _advance(self, mark: Mark) -> None:
        position, total, now = self._position(mark), self._starts[-1], time.monotonic()
        state = f"{mark.done:,} of {len(self._sizes):,} inputs done, {self._rows:,} rows"
        if self._bar is not None:
            self._bar.set_description_str(state, refresh=False)
            self._bar.update(position - self._bar.n)
        elif now - self._logged >= _LOG_EVERY and position > self._first:
            left = (now - self._started) * (total - position) / (position - self._first)
            print(f"{position / total:.0%}: {state}, {timedelta(seconds=round(left))} left", file=sys.stderr)
            self._logged = now

    def _tell(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            (print if self._bar is None else self._bar.write)(line, file=sys.stderr)


def outcome_in_words(outcomes: Counter[str]) -> str:
    """From `count_outcomes`, and the count of frames with `no_face`. A face counts once in each frame."""
    reasons = Counter({reason: outcomes[reason] for reason in IN_WORDS})
    answered, faces = outcomes["answered"], outcomes["answered"] + reasons.total()
    if not faces:
        return "No face was found."
    text = f"{answered:,} of {faces:,} faces got answers"
    text += f" ({outcomes['partly']:,} of them for only some AUs)." if outcomes["partly"] else "."
    if reasons.total():
        ((reason, count),) = reasons.most_common(1)
        text += f" The main reason for none: {IN_WORDS[reason]} ({count:,} of {reasons.total():,})."
    if outcomes["no_face"]:
        text += f" Frames or photos with no face: {outcomes['no_face']:,}."
    return text
