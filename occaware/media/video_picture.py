"""From a decoded frame to the picture that a player shows."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from occaware.core.arrays import Array
from occaware.media.images import check_size
from occaware.media.opencv import cv2
from occaware.media.pixels import HLG, PQ, from_hdr, on_backdrop

_FIELD_BLEND = np.array([[0.25], [0.5], [0.25]], np.float32)
_WITH_ALPHA = ("yuva", "rgba", "bgra", "argb", "abgr", "gbrap", "ya", "pal8")  # how their names begin


class Screen:
    """Applies a stream's pixel shape, display matrix, interlacing, transparency and HDR."""

    def __init__(self, name: object, stream: av.VideoStream) -> None:
        self._name, self._stream, self._converter = name, stream, VideoReformatter()
        self._first_shape = stream.codec_context.sample_aspect_ratio
        self._layout: tuple[int, int, str] | None = None
        self._width, self._matrix = 0, (1, 0, 0, 1)

    def show(self, frame: av.VideoFrame) -> Array:
        """(height, width, 3) uint8 RGB."""
        if (layout := (frame.width, frame.height, frame.format.name)) != self._layout:
            self._layout = layout
            self._adapt(frame)
        has_alpha = layout[2].startswith(_WITH_ALPHA)
        converted = self._converter.reformat(
            frame, self._width, None, "rgba" if has_alpha else "rgb24", threads=1
        )
        rgb: Array = on_backdrop(converted.to_ndarray()) if has_alpha else converted.to_ndarray()
        if frame.interlaced_frame:
            rgb = cv2.filter2D(rgb, -1, _FIELD_BLEND)
        if frame.color_trc in (PQ, HLG):
            rgb = from_hdr(rgb, frame.color_trc)
        return self._oriented(rgb)

    def _adapt(self, frame: av.VideoFrame) -> None:
        # The container's pixel shape overrules the codec's, unless that changes along the way.
        latest = self._stream.codec_context.sample_aspect_ratio
        shape = latest if latest != self._first_shape else self._stream.sample_aspect_ratio
        self._width = max(1, round(frame.width * float(shape or 1)))
        check_size(self._name, self._width, frame.height)
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            self._matrix = (a, b, c, d)

    def _oriented(self, rgb: Array) -> Array:
        """The matrix takes (x, y) to (ax + cy, bx + dy), so it can mirror as well as turn."""
        a, b, c, d = self._matrix
        if abs(b) > abs(a):
            rgb, a, d = cv2.transpose(rgb), c, b
        if a < 0 or d < 0:
            rgb = cv2.flip(rgb, -1 if a < 0 and d < 0 else int(a < 0))
        return rgb
