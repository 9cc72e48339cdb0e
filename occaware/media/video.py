"""Video, as the RGB frames and the times that a player shows."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.media.images import IMAGE_SUFFIXES, check_size, is_image
from occaware.media.pixels import HLG, PQ
from occaware.media.video_clock import Bookmark, Clock, in_words
from occaware.media.video_writing import VideoWriter as VideoWriter

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

# What a file is expected to be. One with another suffix is still read if FFmpeg knows its content.
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".qt", ".avi", ".mkv", ".webm", ".flv", ".f4v", ".wmv", ".asf", ".gif"),
    *(".mpg", ".mpeg", ".m2v", ".vob", ".mod", ".tod", ".mts", ".m2ts", ".m2t", ".ts", ".mxf", ".dv"),
    *(".ogv", ".3gp", ".3g2", ".y4m", ".h264", ".h265", ".hevc", ".mjpeg"),
}
# A playlist inside a file must not make FFmpeg open the network.
_LOCAL_ONLY = {"protocol_whitelist": "file"}
_NOT_VIDEO = ("tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash")  # text that it draws, and lists

Wanted = Callable[[int, float], bool]  # from a frame's number and seconds
Decoded = Iterator[tuple["av.VideoFrame | None", int | None]]


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    image: Array  # (height, width, 3) uint8 RGB; a video's rows may be padded
    bookmark: Bookmark | None = None


def is_video(path: str | Path) -> bool:
    """By its suffix; by its content where that says nothing."""
    path = Path(path)
    if (suffix := path.suffix.lower()) in VIDEO_SUFFIXES or suffix in IMAGE_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    return path.is_file() and not is_image(path) and holds_video(path)


def holds_video(path: Path) -> bool:
    import av

    with suppress(av.FFmpegError), _open(path) as container:
        return container.format.name not in _NOT_VIDEO and any(
            stream.codec_context and stream.codec_context.width for stream in _picture_streams(container)
        )
    return False


def at_rate(fps: float | None) -> Wanted:
    """Picks the first frame of each 1/fps seconds, or every frame."""
    last: int | None = None

    def wanted(number: int, seconds: float) -> bool:
        nonlocal last
        before = last
        last = number if fps is None else math.floor((seconds + 0.002) * fps)  # containers round to 1 ms
        return last != before

    return wanted


def _open(path: Path) -> InputContainer:
    import av  # a run on photos alone does not pay for this import

    return av.open(str(path.absolute()), options=_LOCAL_ONLY)


def _picture_streams(container: InputContainer) -> list[av.VideoStream]:
    """Without cover art, and without the still that an animation carries beside it."""
    streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
    return [stream for stream in streams if stream.frames != 1] or streams


def video_title(path: Path) -> str | None:
    import av

    with suppress(av.FFmpegError), _open(path) as container:
        return container.metadata.get("title")
    return None


def read_video(path: Path, wanted: Wanted = lambda number, seconds: True) -> Generator[Frame]:
    """Yields the frames that `wanted` picks. A damaged or truncated video raises after its last frame."""
    return VideoFile(path).frames(wanted)


class VideoFile:
    """`stream` counts the file's video streams from 0. The default is the one that a player opens."""

    def __init__(self, path: Path, stream: int | None = None) -> None:
        self._path, self._choice = path, stream
        self.duration = 0.0  # seconds, once reading has begun, if the file says
        self.remarks: list[str] = []  # what a user should know; it grows while frames are read

    def frames(self, wanted: Wanted, after: Bookmark | None = None) -> Generator[Frame]:
        import av

        from occaware.media.video_picture import Screen

        at = Bookmark()
        try:
            with _open(self._path) as container:
                stream = self._stream(container)
                clock, screen = Clock(container, stream), Screen(self._path, stream)
                self.duration = promised = _promised_end(container, stream) - clock.start.origin
                decoded = _decode(container, stream, after.key_packet if after else 0)
                at = after or clock.start
                if after and not _skip_to(decoded, after):
                    yield from self.frames(lambda n, seconds: n > after.number and wanted(n, seconds))
                    return
                for frame, key_packet in decoded:
                    at = clock.damaged(at) if frame is None else clock.advance(at, frame, key_packet)
                    if frame is not None and wanted(at.number, at.seconds):
                        yield Frame(at.number, at.seconds, screen.show(frame), at)
                least_end = promised + clock.start.origin - max(0.3, 3 * clock.step)
                is_cut = at.end + at.origin < least_end and not self._others_reach(stream, least_end)
        except av.FFmpegError as error:
            where = f"breaks off after frame {at.number}" if at.number >= 0 else "cannot be read as video"
            raise MediaError(f"{self._path}: {where} ({error.strerror})") from None
        if at.number < 0:
            raise MediaError(f"{self._path}: has no frames")
        if at.pauses:
            self.remarks.append(f"has no frames {in_words(at.pauses)}")
        faults = [f"is damaged {in_words(at.damage)}, where frames are lost or smeared"] if at.damage else []
        if is_cut and at.end < promised:
            faults.append(f"is truncated; its last frame is at {at.seconds:.1f} s of {promised:.1f}")
        if faults:
            raise MediaError(f"{self._path}: {', and '.join(faults)}")

    def _stream(self, container: InputContainer) -> av.VideoStream:
        if container.format.name == "tty" or not (streams := _picture_streams(container)):
            raise MediaError(f"{self._path}: has no video stream")
        if self._choice is None:
            stream = next((s for s in streams if s.disposition & s.disposition.default), streams[0])
            if others := [f"--stream {i}" for i, other in enumerate(streams) if other is not stream]:
                self.remarks.append(
                    f"has {len(streams)} video streams, and only stream {streams.index(stream)} is read; "
                    f"choose another with {' or '.join(others)}"
                )
        elif self._choice < len(streams):
            stream = streams[self._choice]
        else:
            raise MediaError(
                f"{self._path}: has no video stream {self._choice}; its last is {len(streams) - 1}"
            )
        if not stream.codec_context:
            raise MediaError(f"{self._path}: its video is in a codec that FFmpeg cannot decode")
        check_size(self._path, stream.codec_context.width, stream.codec_context.height)
        if stream.codec_context.color_trc in (PQ, HLG):
            self.remarks.append("is HDR, and is converted to ordinary video; answers can shift a little")
        stream.codec_context.thread_type = "AUTO"
        return stream

    def _others_reach(self, stream: av.VideoStream, seconds: float) -> bool:
        """Whether the header's time is that of another stream, as when the sound outlasts the picture."""
        if _stream_end(stream) or len(stream.container.streams) == 1:
            return False
        with _open(self._path) as container:
            return any(
                packet.pts is not None and (packet.pts + (packet.duration or 0)) * packet.time_base >= seconds
                for packet in container.demux()
            )


def _decode(container: InputContainer, stream: av.VideoStream, first_packet: int) -> Decoded:
    """Frames, each key frame with its packet's number. None stands for a damaged packet."""
    import av

    keys = {}
    for index, packet in islice(enumerate(container.demux(stream)), first_packet, None):
        if packet.is_keyframe and packet.pts is not None:
            keys[packet.pts] = index
        if packet.is_corrupt:
            yield None, None
        try:
            frames = packet.decode()
        except av.FFmpegError:  # a player goes on with the next one
            yield None, None
            continue
        for frame in frames:
            yield frame, keys.pop(frame.pts, None) if frame.key_frame and frame.pts is not None else None


def _skip_to(decoded: Decoded, bookmark: Bookmark) -> bool:
    """False if decoding from the key frame does not come to the same frame as it did from the start."""
    frame = next(islice((frame for frame, _ in decoded if frame is not None), bookmark.since_key, None), None)
    return frame is not None and frame.pts == bookmark.pts


def _promised_end(container: InputContainer, stream: av.VideoStream) -> float:
    """Where the header says that the picture ends, or else the file, in the file's time; 0 if it does not."""
    return _stream_end(stream) or (container.duration or 0) / 1e6


def _stream_end(stream: av.VideoStream) -> float:
    if stream.container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg fits an AVI's duration to its size
    if stream.duration and stream.time_base and stream.container.format.name != "asf":  # there, the file's
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if clock := stream.metadata.get("DURATION"):  # Matroska
        hours, minutes, seconds = map(float, clock.split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return 0.0
