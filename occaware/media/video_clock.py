"""Each frame's number and time as a player counts them, and the spans where frames are missing."""

import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import av

_MAY_JUMP = ("mpegts", "mpeg", "ogg")  # formats whose files are cut and joined as they are
_DECODING_TIMES_ONLY = ("avi", "asf")
_JUMP_BACK, _JUMP_AHEAD = 0.25, 10.0  # seconds past which the clock is taken to have been reset
_SAME_DAMAGE = 1.0  # seconds
_STEADY_FRAMES, _PAUSE = 10, 0.2  # a steady video with no frame for this many seconds has lost some
_SPANS_NAMED = 5

Span = tuple[float, float]


class Bookmark(NamedTuple):
    """All that reading needs to go on after a frame. Plain values, which JSON keeps."""

    number: int = -1
    seconds: float = 0.0
    end: float = 0.0  # when the frame stops being shown
    origin: float = 0.0  # the file's time at 0 seconds
    steady: int = 0  # frames in a row at the stream's own rate
    damage: tuple[Span, ...] = ()
    pauses: tuple[Span, ...] = ()
    key_packet: int = 0  # where decoding can start
    since_key: int = -1  # frames from there to this one
    pts: int | None = None


class Clock:
    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._format, self._tick = container.format.name, float(stream.time_base or 0)
        self.step = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        self.start = Bookmark(seconds=-self.step, origin=(container.start_time or 0) / 1e6)

    def advance(self, last: Bookmark, frame: av.VideoFrame, key_packet: int | None) -> Bookmark:
        """`key_packet` is given for a key frame."""
        seconds, origin = self._time(last, frame)
        number, damage, pauses = last.number + 1, last.damage, last.pauses
        steps = round((seconds - last.seconds) / self.step)
        after_damage = damage and last.seconds - damage[-1][1] < _SAME_DAMAGE
        if frame.is_corrupt or (after_damage and steps > 1):
            number += max(0, steps - 1)  # labels go by frame number, so lost frames keep theirs
            damage = _with_span(damage, last.seconds, seconds)
        elif last.steady >= _STEADY_FRAMES and seconds - last.end > _PAUSE:
            pauses = _with_span(pauses, last.end, seconds)
        return Bookmark(
            number,
            seconds,
            seconds + max(self.step, frame.duration * self._tick),
            origin,
            last.steady + 1 if steps == 1 else 0,
            damage,
            pauses,
            last.key_packet if key_packet is None else key_packet,
            last.since_key + 1 if key_packet is None else 0,
            frame.pts,
        )

    def damaged(self, last: Bookmark) -> Bookmark:
        """After a packet that is corrupt or does not decode."""
        if last.number < 0 and self._format in _MAY_JUMP:  # it was cut between two key frames
            return last
        return last._replace(damage=_with_span(last.damage, last.seconds, last.seconds))

    def _time(self, last: Bookmark, frame: av.VideoFrame) -> tuple[float, float]:
        """Seconds, which always rise, and the origin from here on."""
        by_decoding = self._format in _DECODING_TIMES_ONLY
        stamp = frame.dts if by_decoding else frame.best_effort_timestamp
        expected = last.seconds + self.step
        if stamp is None:
            return expected, last.origin
        seconds = stamp * self._tick - last.origin
        if last.number < 0:
            # Reordered frames leave the decoder late, all by as much as the first.
            was_reset = seconds < 0 or (self._format == "avi" and not last.damage)
        else:
            ahead = _JUMP_AHEAD if self._format in _MAY_JUMP else math.inf
            was_reset = not -_JUMP_BACK < seconds - last.seconds < ahead + self.step
        if was_reset:
            return expected, last.origin + seconds - expected
        return max(seconds, last.seconds + 1e-4), last.origin


def _with_span(spans: tuple[Span, ...], first: float, last: float) -> tuple[Span, ...]:
    if spans and first - spans[-1][1] < _SAME_DAMAGE:
        return (*spans[:-1], (spans[-1][0], last))
    return (*spans, (max(0.0, first), last))


def in_words(spans: tuple[Span, ...]) -> str:
    named = [
        f"from {first:.2f} to {last:.2f} s" if last > first else f"at {first:.2f} s" for first, last in spans
    ]
    more = len(named) - _SPANS_NAMED
    return ", ".join(named[:_SPANS_NAMED]) + (f" and in {more} more places" if more > 0 else "")
