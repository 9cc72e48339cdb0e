"""Video, as upright RGB frames with the container's own timestamps."""

import math
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.media.images import check_size

if TYPE_CHECKING:
    import av

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".flv", ".wmv", ".gif"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".ogv", ".3gp"),
}
# A playlist inside a file must not make FFmpeg open the network.
_LOCAL_ONLY = {"protocol_whitelist": "file"}


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    image: Array  # (height, width, 3) uint8 RGB; a video's rows may be padded


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def at_rate(fps: float | None) -> Callable[[int, float], bool]:
    """Picks the first frame of each 1/fps seconds, or every frame."""
    last: int | None = None

    def wanted(number: int, seconds: float) -> bool:
        nonlocal last
        before = last
        last = number if fps is None else math.floor((seconds + 0.002) * fps)  # containers round to 1 ms
        return last != before

    return wanted


def _open(path: Path) -> "av.container.InputContainer":
    import av  # a run on photos alone does not pay for this import

    return av.open(str(path.absolute()), options=_LOCAL_ONLY)


def video_title(path: Path) -> str | None:
    import av

    with suppress(av.FFmpegError), _open(path) as container:
        return container.metadata.get("title")
    return None


def read_video(
    path: Path, wanted: Callable[[int, float], bool] = lambda number, seconds: True
) -> Generator[Frame, None, None]:
    """Yields the frames that `wanted` picks. A video that breaks off raises after its last frame."""
    import av
    from av.video.reformatter import VideoReformatter

    number, seconds = -1, 0.0
    try:
        with _open(path) as container:
            if not container.streams.video:
                raise MediaError(f"{path}: has no video stream")
            stream = container.streams.video[0]
            check_size(path, stream.codec_context.width, stream.codec_context.height)
            stream.codec_context.thread_type = "AUTO"
            converter = VideoReformatter()
            step = 1 / float(stream.average_rate or stream.guessed_rate or 25)
            shown_for, damaged = step, False
            for packet in container.demux(stream):
                damaged |= packet.is_corrupt
                for frame in packet.decode():
                    number += 1
                    seconds = seconds + step if frame.time is None else frame.time
                    shown_for = max(step, float(frame.duration * (frame.time_base or 0)))
                    if wanted(number, seconds):
                        yield Frame(number, seconds, _upright(converter, frame))
            promised = _promised_end(container, stream)
    except av.FFmpegError as error:
        where = f"breaks off after frame {number}" if number >= 0 else "cannot be read as video"
        raise MediaError(f"{path}: {where} ({error.strerror})") from None
    if number < 0:
        raise MediaError(f"{path}: has no frames")
    if damaged or promised - (seconds + shown_for) > max(0.3, 3 * step):
        raise MediaError(f"{path}: is truncated or damaged; its last frame is at {seconds:.1f} s")


def _upright(converter: "av.video.reformatter.VideoReformatter", frame: "av.VideoFrame") -> Array:
    rgb = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
    turns = round(frame.rotation / 90)
    return np.ascontiguousarray(np.rot90(rgb, turns)) if turns else rgb


def _promised_end(container: "av.container.InputContainer", stream: "av.VideoStream") -> float:
    """Where the header says that the picture ends, in seconds; 0 if it does not say."""
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg fits an AVI's duration to its size
    if stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if clock := stream.metadata.get("DURATION"):  # Matroska
        hours, minutes, seconds = map(float, clock.split(":"))
        return 3600 * hours + 60 * minutes + seconds
    sound_may_outlast = 1.0 if len(container.streams) > 1 else 0.0
    return (container.duration or 0) / 1e6 - sound_may_outlast


class VideoWriter:
    """H.264 that keeps each frame's own timestamp."""

    _TICK = Fraction(1, 90_000)

    def __init__(self, path: Path, title: str = "", preset: str = "veryfast") -> None:
        import av

        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(path.absolute()), "w")
        self._container.metadata["title"] = title
        self._stream = self._container.add_stream("libx264", rate=30, options={"preset": preset})
        self._stream.codec_context.time_base = self._TICK
        self._last_tick = -1

    def write(self, image: Array, seconds: float) -> None:
        import av

        if self._last_tick < 0:  # H.264 needs even sides
            codec = self._stream.codec_context
            codec.height, codec.width = (side + side % 2 for side in image.shape[:2])
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        self._last_tick = max(self._last_tick + 1, round(seconds / self._TICK))
        frame.pts, frame.time_base = self._last_tick, self._TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
