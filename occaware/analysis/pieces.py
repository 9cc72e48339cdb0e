"""What an analysis gives out as it goes: rows, the errors of inputs, notes, and marks of how far it is."""

from dataclasses import dataclass

import pyarrow as pa

from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.media.video_clock import Bookmark


@dataclass(frozen=True)
class Note:
    """Something to know about an input that could be read."""

    text: str


@dataclass(frozen=True, eq=False)
class VideoMark:
    bookmark: Bookmark  # of the last frame with rows
    share: float  # of the video, 0 to 1
    turn: int  # that it seems to need at this point, in degrees
    overlay_size: int
    session: dict[str, Array]


@dataclass(frozen=True, eq=False)
class Mark:
    """The pieces so far are those of the first `done` sources, and of the next one up to `video`."""

    done: int = 0
    video: VideoMark | None = None


type Piece = pa.Table | MediaError | Note | Mark
