"""Following faces through a video by position alone. Nothing here recognises a face.

Each face is followed by its own landmarks. The detector runs only now and then, for newcomers.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from occaware.analysis.inputs import RUN_FRAMES, RUN_SECONDS
from occaware.faces.chip_model import MIN_CONFIDENCE, NEAR, ChipModel, Outputs, rows_of
from occaware.faces.chips import pose_distance
from occaware.faces.locator import Search, distinct, same_face
from occaware.facs import Array
from occaware.media.video import Frame

_DETECT_EVERY = 0.4  # seconds
_RETRY_FOR = 3.0  # seconds that a hidden face's place is watched in every frame
_MEMORY = (3.0, 60.0)  # seconds that an id is kept: the longer it sat still, the longer
_MAX_JUMP = 0.7  # half chips, between two frames
_MAX_RETURN = 1.6  # half chips, between where a face vanished and where it came back


@dataclass(eq=False)
class Track:
    id: int
    pose: Array
    seen: float
    seat: Array  # where it has stayed since `seated`
    seated: float
    velocity: complex = 0j  # pixels a second
    fitted: bool = False  # landmarks fit it in the last frame
    vouched: bool = False  # they do not, but the detector is sure of a face, as in a profile

    def expected(self, seconds: float) -> Array:
        return np.asarray(self.pose + (self.velocity * min(seconds - self.seen, 0.25) * self.fitted, 0))

    def move(self, pose: Array, seconds: float) -> None:
        followed = self.fitted and seconds > self.seen
        self.velocity = (
            (self.velocity + (pose[0] - self.pose[0]) / (seconds - self.seen)) / 2 if followed else 0j
        )
        self.pose, self.seen = pose, seconds
        if abs(pose[0] - self.seat[0]) > abs(pose[1]):
            self.seat, self.seated = pose, seconds


class Tracker:
    def __init__(self, model: ChipModel, search: Callable[[Array], Search]) -> None:
        self._model, self._search = model, search
        self._tracks: list[Track] = []
        self._ids = count()
        self._past: deque[tuple[float, dict[Track, Array]]] = deque(maxlen=RUN_FRAMES)
        self._period: int | None = None

    def update(self, frames: Sequence[Frame]) -> list[Outputs]:
        """Per frame, the model's outputs for each face in view, with its `face_id`, `pose` and `fitted`.

        The frames are one run of `frame_runs`. The faces are read in all of them at once, where they
        just were, and again only where that proves wrong.
        """
        searches = [self._search_if_due(frame) for frame in frames]
        return list(map(self._step, frames, self._read_ahead(frames), searches))

    def _search_if_due(self, frame: Frame) -> Search | None:
        before, self._period = self._period, int(frame.seconds // _DETECT_EVERY)
        return self._search(frame.image) if self._period != before else None

    def _read_ahead(self, frames: Sequence[Frame]) -> Sequence[Outputs | None]:
        watched = self._watched(frames[0].seconds)
        if not watched:
            return [None] * len(frames)
        poses = []
        for place, frame in enumerate(frames):
            then = self._a_run_ago(place, frame.seconds)
            poses += [then.get(track, track.pose) for track in watched]
        ahead = self._model([frame.image for frame in frames for _ in watched], np.array(poses))
        return [rows_of(ahead, rows) for rows in np.arange(len(ahead["chip"])).reshape(len(frames), -1)]

    def _a_run_ago(self, place: int, seconds: float) -> dict[Track, Array]:
        """Where the faces were. Newer knowledge would make values depend on where the runs begin."""
        for back, (then, poses) in enumerate(reversed(self._past), place + 1):
            if back == RUN_FRAMES or seconds - then >= RUN_SECONDS:
                return poses
        return {}

    def _watched(self, seconds: float) -> list[Track]:
        return [t for t in self._tracks if t.fitted or seconds - t.seen <= _RETRY_FOR]

    def _step(self, frame: Frame, ready: Outputs | None, search: Search | None) -> Outputs:
        image, seconds = frame.image, frame.seconds
        self._tracks = [
            t
            for t in self._tracks
            if t.fitted or seconds - t.seen <= max(_MEMORY[0], min(t.seen - t.seated, _MEMORY[1]))
        ]
        before = [t for t in self._tracks if t.fitted]
        read = self._follow(self._watched(seconds), image, seconds, ready)
        if search or not all(t.fitted for t in before):
            read |= self._follow(self._detect(search or self._search(image), seconds), image, seconds, None)
        self._past.append((seconds, {t: t.pose for t in self._tracks}))
        shown = [t for t in self._tracks if t in read and (t.fitted or t.vouched)]
        if not shown:
            return {}
        outputs = {name: np.array([read[t][name] for t in shown]) for name in read[shown[0]]}
        return outputs | {
            "face_id": np.array([t.id for t in shown]),
            "pose": np.array([t.pose for t in shown]),
            "fitted": np.array([t.fitted for t in shown]),
        }

    def _follow(
        self, tracks: list[Track], image: Array, seconds: float, ready: Outputs | None
    ) -> dict[Track, Outputs]:
        if not tracks:
            return {}
        expected = np.array([t.expected(seconds) for t in tracks])
        outputs = self._model.settle([image] * len(tracks), expected, NEAR, ready)
        poses = outputs["pose"]
        jump = pose_distance(poses, expected)
        just_detected = np.array([t.vouched and t.seen == seconds for t in tracks])
        fits = (outputs["confidence"] >= MIN_CONFIDENCE) & ((jump < _MAX_JUMP) | just_detected)
        if others := [t.pose for t in self._tracks if t.fitted and t not in tracks]:
            fits &= ~same_face(poses[:, None], np.array(others)).any(1)
        # When two tracks land on one face, as behind a passer-by, the one that expected it keeps it.
        order = np.lexsort((jump, np.array([not t.fitted for t in tracks])))
        kept = distinct(poses, order[fits[order]])
        for i, track in enumerate(tracks):
            if i in kept:
                track.move(poses[i], seconds)
                track.vouched = False
            elif track.vouched and same_face(track.pose, poses[kept]).any():
                track.vouched = False
            track.fitted = i in kept
        return {t: rows_of(outputs, i) for i, t in enumerate(tracks)}

    def _detect(self, search: Search, seconds: float) -> list[Track]:
        """Gives each face that no track follows to the nearest lost track, or to a new one."""
        known = np.array([t.pose for t in self._tracks if t.fitted], complex).reshape(-1, 2)
        poses = search(known)
        poses = poses[~same_face(poses[:, None], known).any(1)]
        lost = [t for t in self._tracks if not t.fitted]
        pairs = sorted(
            (float(pose_distance(p, t.pose)), i, j) for i, p in enumerate(poses) for j, t in enumerate(lost)
        )
        owners: dict[int, Track] = {}
        for distance, i, j in pairs:
            if distance < _MAX_RETURN and i not in owners and lost[j] not in owners.values():
                owners[i] = lost[j]
        for i in sorted(set(range(len(poses))) - owners.keys(), key=lambda i: poses[i, 0].real):
            owners[i] = Track(next(self._ids), poses[i], seconds, poses[i], seconds)
            self._tracks.append(owners[i])
        for track in lost:
            track.vouched = False
        for i, track in owners.items():
            track.move(poses[i], seconds)
            track.vouched = True
        return list(owners.values())
