"""Following faces through a video by position alone. Nothing here recognises a face.

Each face is followed by its own landmarks. The detector runs only now and then, for newcomers.
A track ends where the picture at its place changes at a stroke.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from occaware.analysis.chip_model import NEAR, ChipModel
from occaware.analysis.cuts import Patches
from occaware.analysis.found import FoundFaces
from occaware.analysis.inputs import RUN_FRAMES, RUN_SECONDS
from occaware.analysis.locator import Search, distinct, same_face
from occaware.analysis.tracks import Tracks, TrackState
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.errors import MediaError
from occaware.core.faces import Faces
from occaware.media.video import Frame

_DETECT_EVERY = 0.4  # seconds
_AS_EXPECTED = 0.35  # chip units between a face that was read ahead and where its track expects it
_MAX_JUMP = 0.7  # chip units, between two frames
_MAX_RETURN = 1.6  # chip units, between where a face vanished and where it came back
_STILL_COVERED = 0.03  # a loss of mean visibility
_MAX_SPEED, _MAX_WALK = 25.0, 5.0  # chip units a second, which is a brisk walk, and seconds


@dataclass(frozen=True, eq=False)
class _Moment(ArrayBatch):
    """The tracks that were watched after one frame."""

    ids: Array
    places: Alignment


@dataclass(frozen=True)
class _StartedRun:
    frames: Sequence[Frame]
    ids: list[Array]  # per frame: the tracks whose faces are being read in it
    readings: Callable[[], Faces] | None  # of all of those, in order
    searches: list[Search | None]


class Tracker:
    def __init__(self, model: ChipModel, search: Callable[[Array], Search]) -> None:
        self._model, self._search = model, search
        self._tracks = Tracks.new(0, Alignment.stack([]), 0.0)
        self._next_id = 0
        self._size = (0, 0)  # of the last frame: width, height
        self._times: deque[float] = deque(maxlen=3 * RUN_FRAMES)  # of the frames that were started
        self._past: deque[tuple[float, _Moment]] = deque(maxlen=3 * RUN_FRAMES)  # of the finished ones

    def snapshot(self) -> dict[str, Array]:
        """All that it knows after the last frame that `track` gave."""
        arrays = self._tracks.to_arrays("tracks")
        for i, (_, moment) in enumerate(self._past):
            arrays |= moment.to_arrays(f"past{i}")
        arrays["size"] = np.array(self._size)
        return arrays | {"next_id": np.array(self._next_id), "times": np.array([at for at, _ in self._past])}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._tracks, self._next_id = Tracks.from_arrays(snapshot, "tracks"), int(snapshot["next_id"])
        self._size = tuple(snapshot["size"].tolist())
        self._times.extend(snapshot["times"].tolist())
        self._past.extend((at, _Moment.from_arrays(snapshot, f"past{i}")) for i, at in enumerate(self._times))

    def track(self, runs: Iterable[Sequence[Frame]]) -> Generator[tuple[Frame, FoundFaces | None]]:
        """Each frame of `frame_runs`, with the faces in view.

        The model reads the next run, where its faces lately were, while the tracks go through this one.
        """
        started, problem = None, None
        try:
            for frames in runs:
                before, started = started, self._start(frames, len(started.frames) if started else 0)
                if before:
                    yield from self._finish(before)
        except MediaError as error:
            problem = error
        if started:
            yield from self._finish(started)
        if problem:
            raise problem

    def _start(self, frames: Sequence[Frame], unfinished: int) -> _StartedRun:
        ids, images, places, searches = [], [], [], []
        for position, frame in enumerate(frames):
            searches.append(self._search_if_due(frame))
            self._times.append(frame.seconds)
            then = self._two_runs_ago(unfinished + position + 1)
            ids.append(then.ids if then else np.zeros(0, int))
            images += [frame.image] * len(ids[-1])
            places += [then.places] if then else []
        readings = self._model.start(images, Alignment.concatenate(places), NEAR) if images else None
        return _StartedRun(frames, ids, readings, searches)

    def _search_if_due(self, frame: Frame) -> Search | None:
        due = not self._times or self._times[-1] // _DETECT_EVERY != frame.seconds // _DETECT_EVERY
        return self._search(frame.image) if due else None

    def _two_runs_ago(self, unfinished: int) -> _Moment | None:
        """From the latest frame. Newer knowledge would make values depend on where the runs begin."""
        times, back = list(reversed(self._times)), 0
        for _ in range(2):
            earlier = range(back + 1, min(back + RUN_FRAMES, len(times)))
            back = next((i for i in earlier if times[back] - times[i] >= RUN_SECONDS), back + RUN_FRAMES)
        finished = back - unfinished
        return self._past[-1 - finished][1] if 0 <= finished < len(self._past) else None

    def _finish(self, run: _StartedRun) -> Generator[tuple[Frame, FoundFaces | None]]:
        readings = run.readings() if run.readings else None
        spans = pairwise(accumulate(map(len, run.ids), initial=0))
        for frame, ids, (first, end), search in zip(run.frames, run.ids, spans, run.searches, strict=True):
            yield frame, self._step(frame, ids, None if readings is None else readings[first:end], search)

    def _step(
        self, frame: Frame, ids: Array, ahead: Faces | None, search: Search | None
    ) -> FoundFaces | None:
        """`ahead` holds readings of this frame for the tracks with these ids."""
        before, self._size = self._size, (frame.image.shape[1], frame.image.shape[0])
        if before != self._size and len(self._tracks):
            self._tracks.rescale(np.divide(self._size, before))
        if not self._tracks.followed.all():
            self._tracks = self._tracks[self._tracks.remembered(frame.seconds)]
        followed_before = self._tracks.followed
        rows = np.flatnonzero(self._tracks.watched(frame.seconds))
        faces = self._follow(rows, frame, ids, ahead) if len(rows) else None
        just_lost = followed_before & ~self._tracks.followed
        if search is None and (just_lost | self._tracks.ended).any():
            search = self._search(frame.image)
        found = search(self._tracks.places[self._tracks.followed]) if search else None
        if found and (found := found[~self._emerging(found, frame)]):
            rows = np.concatenate([self._admit(found, frame, just_lost), rows])
            faces = found.faces if faces is None else Faces.concatenate([found.faces, faces])
            rows, latest = np.unique(rows, return_index=True)
            faces = faces[latest]
        elif search:
            self._tracks.states[~self._tracks.followed] = TrackState.LOST
        tracks = self._tracks
        watched = tracks.watched(frame.seconds)
        self._past.append((frame.seconds, _Moment(tracks.ids[watched], tracks.places[watched])))
        shown = tracks.states[rows] != TrackState.LOST
        if faces is None or not shown.any():
            return None
        found = FoundFaces(tracks.ids[rows], faces, tracks.followed[rows], tracks.places[rows])
        return found if shown.all() else found[shown]

    def _follow(self, rows: Array, frame: Frame, ids: Array, ahead: Faces | None) -> Faces:
        """Reads these tracks' faces, and moves the tracks whose landmarks fit."""
        tracks = self._tracks
        expected, followed = tracks.expected(frame.seconds)[rows], tracks.followed[rows]
        faces, jump = self._read(frame, expected, tracks.ids[rows], ids, ahead)
        # When two tracks land on one face, as behind a passer-by, the one that expected it keeps it.
        order = np.lexsort((jump, ~followed))
        fits = faces.fitted & (jump < _MAX_JUMP)
        kept = distinct(faces.alignment, order[fits[order]])
        places = faces.alignment[kept]
        if len(kept) < len(rows):
            lost = followed | same_face(tracks.places[rows, None], places).any(1)
            lost[kept] = False
            tracks.states[rows[lost]] = TrackState.LOST
        if len(kept):
            self._move_unless_cut(rows[kept], places, faces.visibility[kept], frame)
        return faces

    def _move_unless_cut(self, rows: Array, places: Alignment, visibility: Array, frame: Frame) -> None:
        tracks, patches = self._tracks, Patches.at(frame.image, places, visibility)
        before, behind = tracks.patches[rows], tracks.behind[rows]
        if behind.any():
            before[behind] = tracks.clearest[rows[behind]]
        changes = before.change(patches)
        if (cut := tracks.cut_away(rows, changes, frame.seconds)).any():
            # It may be the landmarks that jumped, and not the picture.
            in_place = before.change(Patches.at(frame.image, tracks.places[rows], visibility))
            cut = tracks.cut_away(rows, np.minimum(changes, in_place), frame.seconds)
        # Landmarks may fit an occluder's edge, so a face behind one stays lost until it matches.
        if (held := cut | (behind & np.isnan(changes))).any():
            tracks.end(rows[cut & ~behind])
            rows, places, patches, changes = rows[~held], places[~held], patches[~held], changes[~held]
        tracks.note_change(rows, changes)
        tracks.patch(rows, patches, frame.seconds)
        tracks.move(rows, places, frame.seconds, TrackState.FOLLOWED)

    def _read(
        self, frame: Frame, expected: Alignment, wanted: Array, ids: Array, ahead: Faces | None
    ) -> tuple[Faces, Array]:
        """The faces of the `wanted` tracks, and their distances from where they were expected."""
        if ahead is None or not len(ids):
            faces = self._model.settle([frame.image] * len(wanted), expected, NEAR)
            return faces, faces.alignment.distance(expected)
        nearest = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
        faces = ahead if np.array_equal(ids, wanted) else ahead[nearest]
        jump = faces.alignment.distance(expected)
        settled = faces.fitted & (faces.read_at.distance(faces.alignment) <= NEAR)
        usable = (ids[nearest] == wanted) & settled & (jump < _AS_EXPECTED)
        if not usable.all():
            again = np.flatnonzero(~usable & (faces.read_at.distance(expected) > NEAR))
            if len(again):
                faces[again] = self._model.settle([frame.image] * len(again), expected[again], NEAR)
                jump = faces.alignment.distance(expected)
        return faces, jump

    def _emerging(self, found: FoundFaces, frame: Frame) -> Array:
        """(n,) whether each may be a face that went behind something, and is still too covered to match."""
        lost = self._tracks[self._tracks.watched(frame.seconds) & self._tracks.behind]
        if not len(lost):
            return np.zeros(len(found), bool)
        patches = Patches.at(frame.image, found.places, found.faces.visibility)
        covered = (lost.clearest.visibility - patches.visibility[:, None]).mean(-1) > _STILL_COVERED
        differs = lost.clearest.change(patches[:, None]) > lost.most_change(frame.seconds, False)
        there = same_face(found.places[:, None], lost.places)
        return np.asarray((there & covered & differs).any(1) & found.fitted)

    def _admit(self, found: FoundFaces, frame: Frame, just_lost: Array) -> Array:
        """Gives each new face to the best track that follows none, or to a new one. Returns their rows."""
        seconds, free = frame.seconds, np.flatnonzero(~self._tracks.followed)
        patches = Patches.at(frame.image, found.places, found.faces.visibility)
        costs = _return_costs(found, patches, self._tracks[free], just_lost[free], seconds)
        rows = np.full(len(found), -1)
        for face, track in sorted(np.argwhere(np.isfinite(costs)).tolist(), key=lambda at: costs[*at]):
            if rows[face] < 0 and free[track] not in rows:
                rows[face] = free[track]
        new = Tracks.new(self._next_id, found.places[rows < 0], seconds)
        rows[rows < 0] = len(self._tracks) + np.arange(len(new))
        self._tracks, self._next_id = Tracks.concatenate([self._tracks, new]), self._next_id + len(new)
        self._tracks.states[free] = TrackState.LOST
        states = np.where(found.fitted, TrackState.FOLLOWED, TrackState.DETECTED)
        self._tracks.move(rows, found.places, seconds, states)
        self._tracks.patch(rows[found.fitted], patches[found.fitted], seconds)
        return rows


def _return_costs(
    found: FoundFaces, patches: Patches, free: Tracks, just_lost: Array, seconds: float
) -> Array:
    """(faces, tracks), infinite where the face cannot be that track's."""
    distances = found.places[:, None].distance(free.places)
    changes = free.clearest.change(patches[:, None])
    most = free.most_change(seconds, False)
    near = (distances < _MAX_RETURN) & ~free.ended & ~((changes > most) & found.fitted[:, None])
    # Between frames that lie far apart, a face can be anywhere within a walk.
    in_reach = distances < _MAX_RETURN + _MAX_SPEED * (seconds - free.seen).clip(0, _MAX_WALK)
    walked = in_reach & (changes <= most) & just_lost & ~free.ended & found.fitted[:, None]
    return np.where(near, distances, np.where(walked, _MAX_RETURN + changes, np.inf))
