"""Writing H.264 that keeps each frame's own timestamp."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from occaware.core.arrays import Array

if TYPE_CHECKING:
    from av.container import OutputContainer

_TICK = Fraction(1, 90_000)


class _Encoder:
    def __init__(self, container: OutputContainer, options: dict[str, str]) -> None:
        self._container = container
        self._stream = container.add_stream("libx264", rate=30, options=options)
        self._stream.codec_context.time_base = _TICK
        self._last_tick = -1

    def write(self, image: Array, seconds: float) -> None:
        import av

        if self._last_tick < 0:  # H.264 needs even sides
            codec = self._stream.codec_context
            codec.height, codec.width = (side + side % 2 for side in image.shape[:2])
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        self._last_tick = max(self._last_tick + 1, round(seconds / _TICK))
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()


class VideoWriter(_Encoder):
    def __init__(self, path: Path, title: str = "", preset: str = "veryfast") -> None:
        import av

        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(av.open(str(path.absolute()), "w"), {"preset": preset})
        self._container.metadata["title"] = title


class GrowingVideo(_Encoder):
    """An MPEG transport stream, which plays wherever it stops. It carries on after its first `size` bytes."""

    def __init__(self, path: Path, size: int, preset: str) -> None:
        import av

        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab")
        self._file.truncate(size)
        self._file.seek(size)
        options = {"flush_packets": "1", "mpegts_copyts": "1", "mpegts_flags": "initial_discontinuity"}
        # With zerolatency, the encoder holds no frame back.
        container = av.open(self._file, "w", "mpegts", container_options=options)
        super().__init__(container, {"preset": preset, "tune": "zerolatency"})

    def flush(self) -> int:
        """The size of the file, with every frame so far."""
        self._file.flush()
        return self._file.tell()

    def close(self) -> None:
        with self._file:
            super().close()


def repack(source: Path, target: Path, title: str) -> None:
    """Copies a video into the container that the target's suffix names, without encoding it again."""
    import av

    with av.open(str(source.absolute())) as old, av.open(str(target.absolute()), "w") as new:
        new.metadata["title"] = title
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(old.streams.video[0]):
            if packet.dts is not None:
                packet.stream = stream
                new.mux(packet)
