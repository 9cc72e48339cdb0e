"""Following faces through a video by position alone. Nothing here recognises a face.

Each face is followed by its own landmarks. The detector runs only now and then, for newcomers.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count

import numpy as np

from occaware.analysis.chip_model import NEAR, ChipModel
from occaware.analysis.found import FoundFaces
from occaware.analysis.inputs import RUN_FRAMES, RUN_SECONDS
from occaware.analysis.locator import Search, distinct, same_face
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.faces import Faces
from occaware.media.video import Frame

_DETECT_EVERY = 0.4  # seconds
_RETRY_FOR = 3.0  # seconds that a hidden face's place is watched in every frame
_MEMORY = (3.0, 60.0)  # seconds that an id is kept: the longer it sat still, the longer
_MAX_JUMP = 0.7  # chip units, between two frames
_MAX_RETURN = 1.6  # chip units, between where a face vanished and where it came back
_MAX_COAST = 0.25  # seconds that a face is taken to keep its speed


class TrackState(Enum):
    FOLLOWED = auto()  # landmarks fit it in the last frame
    DETECTED = auto()  # they do not, but the detector is sure of a face, as in a profile
    LOST = auto()  # out of sight; it has no row, and its id is kept for a while


@dataclass(eq=False)
class Track:
    id: int
    place: Alignment
    seen: float
    seat: Alignment  # where it has stayed since `seated`
    seated: float
    state: TrackState = TrackState.LOST
    velocity: Array = field(default_factory=lambda: np.zeros(2))  # pixels a second

    @property
    def followed(self) -> bool:
        return self.state is TrackState.FOLLOWED

    def is_remembered(self, seconds: float) -> bool:
        shortest, longest = _MEMORY
        return self.followed or seconds - self.seen <= max(shortest, min(self.seen - self.seated, longest))

    def expected_shift(self, seconds: float) -> Array:
        return self.velocity * (min(seconds - self.seen, _MAX_COAST) if self.followed else 0)

    def move(self, place: Alignment, seconds: float, state: TrackState) -> None:
        if self.followed and seconds > self.seen:
            latest = (place.centre - self.place.centre) / (seconds - self.seen)
            self.velocity = (self.velocity + latest) / 2
        else:
            self.velocity = np.zeros(2)
        self.place, self.seen, self.state = place, seconds, state
        if place.centre_distance(self.seat) > place.scale:
            self.seat, self.seated = place, seconds


def _places(tracks: Sequence[Track]) -> Alignment:
    return Alignment.stack([track.place for track in tracks])


class Tracker:
    def __init__(self, model: ChipModel, search: Callable[[Array], Search]) -> None:
        self._model, self._search = model, search
        self._tracks: list[Track] = []
        self._ids = count()
        self._past: deque[tuple[float, dict[Track, Alignment]]] = deque(maxlen=RUN_FRAMES)
        self._period: int | None = None

    def update(self, frames: Sequence[Frame]) -> list[FoundFaces | None]:
        """Per frame, the faces in view.

        The frames are one run of `frame_runs`. The faces are read in all of them at once, where they
        just were, and again only where that proves wrong.
        """
        searches = [self._search_if_due(frame) for frame in frames]
        return list(map(self._step, frames, self._read_ahead(frames), searches))

    def _search_if_due(self, frame: Frame) -> Search | None:
        before, self._period = self._period, int(frame.seconds // _DETECT_EVERY)
        return self._search(frame.image) if self._period != before else None

    def _read_ahead(self, frames: Sequence[Frame]) -> Sequence[Faces | None]:
        watched = self._watched(frames[0].seconds)
        if not watched:
            return [None] * len(frames)
        places = []
        for position, frame in enumerate(frames):
            then = self._a_run_ago(position, frame.seconds)
            places += [then.get(track, track.place) for track in watched]
        ahead = self._model([frame.image for frame in frames for _ in watched], Alignment.stack(places))
        return [ahead[start : start + len(watched)] for start in range(0, len(places), len(watched))]

    def _a_run_ago(self, position: int, seconds: float) -> dict[Track, Alignment]:
        """Where the faces were. Newer knowledge would make values depend on where the runs begin."""
        for back, (then, places) in enumerate(reversed(self._past), position + 1):
            if back == RUN_FRAMES or seconds - then >= RUN_SECONDS:
                return places
        return {}

    def _watched(self, seconds: float) -> list[Track]:
        return [t for t in self._tracks if t.followed or seconds - t.seen <= _RETRY_FOR]

    def _step(self, frame: Frame, ready: Faces | None, search: Search | None) -> FoundFaces | None:
        self._tracks = [t for t in self._tracks if t.is_remembered(frame.seconds)]
        followed = [t for t in self._tracks if t.followed]
        read = self._watched(frame.seconds)
        readings = [self._follow(read, frame, ready)] if read else []
        search_now = search is not None or not all(t.followed for t in followed)
        if search_now and (detected := self._detect(search or self._search(frame.image), frame.seconds)):
            read += detected
            readings.append(self._follow(detected, frame, None))
        self._past.append((frame.seconds, {t: t.place for t in self._tracks}))
        latest_row = {track: row for row, track in enumerate(read)}
        shown = [t for t in self._tracks if t in latest_row and t.state is not TrackState.LOST]
        if not shown:
            return None
        faces = readings[0] if len(readings) == 1 else Faces.concatenate(readings)
        return FoundFaces(
            ids=np.array([t.id for t in shown]),
            faces=faces[np.array([latest_row[t] for t in shown])],
            fitted=np.array([t.followed for t in shown]),
            places=_places(shown),
        )

    def _follow(self, tracks: list[Track], frame: Frame, ready: Faces | None) -> Faces:
        """Reads each track's face where it is expected, and moves the tracks whose landmarks fit."""
        expected = _places(tracks).shifted(np.array([t.expected_shift(frame.seconds) for t in tracks]))
        faces = self._model.settle([frame.image] * len(tracks), expected, NEAR, ready)
        places = faces.alignment
        jump = places.distance(expected)
        just_detected = np.array([t.state is TrackState.DETECTED and t.seen == frame.seconds for t in tracks])
        fits = faces.fitted & ((jump < _MAX_JUMP) | just_detected)
        if others := [t for t in self._tracks if t.followed and t not in tracks]:
            fits &= ~same_face(places[:, None], _places(others)).any(1)
        # When two tracks land on one face, as behind a passer-by, the one that expected it keeps it.
        order = np.lexsort((jump, np.array([not t.followed for t in tracks])))
        kept = distinct(places, order[fits[order]])
        for row, track in enumerate(tracks):
            if row in kept:
                track.move(places[row], frame.seconds, TrackState.FOLLOWED)
            elif track.followed or same_face(track.place, places[kept]).any():
                track.state = TrackState.LOST
        return faces

    def _detect(self, search: Search, seconds: float) -> list[Track]:
        """Gives each face that no track follows to the nearest other track, or to a new one."""
        known = _places([t for t in self._tracks if t.followed])
        places = search(known)
        places = places[~same_face(places[:, None], known).any(1)]
        free = [t for t in self._tracks if not t.followed]
        distances = places[:, None].distance(_places(free))
        owners: dict[int, Track] = {}
        for row, column in sorted(
            np.argwhere(distances < _MAX_RETURN).tolist(), key=lambda at: distances[*at]
        ):
            if row not in owners and free[column] not in owners.values():
                owners[row] = free[column]
        for row in np.argsort(places.centre[:, 0], kind="stable").tolist():
            if row not in owners:
                owners[row] = Track(next(self._ids), places[row], seconds, places[row], seconds)
                self._tracks.append(owners[row])
        for track in free:
            track.state = TrackState.LOST
        for row, track in owners.items():
            track.move(places[row], seconds, TrackState.DETECTED)
        return list(owners.values())
