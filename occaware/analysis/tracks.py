"""What a tracker knows of each face: where it is, how it moves, and how long its id is kept."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occaware.analysis.cuts import Patches
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array, ArrayBatch

_RETRY_FOR = 3.0  # seconds that a hidden face's place is watched in every frame
_MEMORY = (3.0, 60.0)  # seconds that an id is kept: the longer it sat still, the longer
_MAX_COAST = 0.25  # seconds that a face is taken to keep its speed
# A patch's `change` that is a cut: for a still head, for the liveliest, and after these seconds unseen.
_CUT, _CUT_IF_LIVELY, _CUT_AFTER_GAP, _GAPS = 0.115, 0.25, 0.19, (0.2, 2.0)
_AS_CLEAR, _CLEAREST_FOR = 0.01, 2.0  # of the mean visibility, and seconds
_WENT_BEHIND = 0.2  # a loss of mean visibility
_TIMES_USUAL, _FIRST_CHANGE = 3.0, 0.06  # the latter per second, until its own is known


class TrackState:
    """Plain numbers: NumPy takes several times as long to compare an array with an enum."""

    FOLLOWED = 0  # landmarks fit it in the last frame
    DETECTED = 1  # they do not, but the detector is sure of a face, as in a profile
    LOST = 2  # out of sight; it has no row, and its id is kept for a while


@dataclass(frozen=True, eq=False)
class Tracks(ArrayBatch):
    ids: Array  # (n,), rising
    states: Array  # (n,) of `TrackState`
    places: Alignment
    seen: Array  # (n,) seconds
    seats: Alignment  # where each has stayed since `seated`
    seated: Array  # (n,) seconds
    velocities: Array  # (n, 2) pixels a second
    patches: Patches  # from when landmarks last fitted
    patched: Array  # (n,) seconds; NaN if they never did
    clearest: Patches  # the least covered of late, since the last before a face is lost shows its occluder
    clearest_at: Array  # (n,) seconds
    usual_change: Array  # (n,) from one patch to the next; NaN until there were two

    @classmethod
    def new(cls, first_id: int, places: Alignment, seconds: float) -> Self:
        count = len(places)
        return cls(
            ids=first_id + np.arange(count),
            states=np.full(count, TrackState.LOST),
            places=Alignment(places.coefficients.copy()),
            seen=np.full(count, seconds, float),
            seats=Alignment(places.coefficients.copy()),
            seated=np.full(count, seconds, float),
            velocities=np.zeros((count, 2)),
            patches=Patches.unseen(count),
            patched=np.full(count, np.nan),
            clearest=Patches.unseen(count),
            clearest_at=np.full(count, seconds, float),
            usual_change=np.full(count, np.nan),
        )

    @property
    def followed(self) -> Array:
        return np.asarray(self.states == TrackState.FOLLOWED)

    @property
    def ended(self) -> Array:
        return np.asarray(self.seen == -np.inf)

    @property
    def behind(self) -> Array:
        """(n,) whether each was lost as something moved over it."""
        if not (lost := np.asarray(self.states == TrackState.LOST)).any():
            return lost
        return np.asarray(
            lost & ((self.clearest.visibility - self.patches.visibility).mean(1) > _WENT_BEHIND)
        )

    def watched(self, seconds: float) -> Array:
        """(n,) whether the model looks for each face in this frame."""
        return np.asarray(self.followed | (self.seen >= seconds - _RETRY_FOR))

    def remembered(self, seconds: float) -> Array:
        return np.asarray(self.followed | (seconds - self.seen <= (self.seen - self.seated).clip(*_MEMORY)))

    def expected(self, seconds: float) -> Alignment:
        coasting = np.minimum(seconds - self.seen, _MAX_COAST) * self.followed
        return self.places.shifted(self.velocities * coasting[:, None])

    def most_change(self, seconds: float, followed: Array | bool) -> Array:
        """(n,) how much each patch may have changed if it still shows the same person."""
        gaps = seconds - self.patched
        usual = np.where(np.isnan(self.usual_change), _FIRST_CHANGE * gaps.clip(max=1), self.usual_change)
        least = np.where(followed, _CUT, np.interp(gaps, _GAPS, (_CUT, _CUT_AFTER_GAP)))
        return np.asarray((_TIMES_USUAL * usual).clip(least, _CUT_IF_LIVELY))

    def cut_away(self, rows: Array, changes: Array, seconds: float) -> Array:
        """Which of these rows now show someone else."""
        cut = changes > _CUT
        return np.asarray(changes > self.most_change(seconds, self.followed)[rows] if cut.any() else cut)

    def end(self, rows: Array) -> None:
        """Their ids are not given again."""
        self.states[rows], self.seen[rows] = TrackState.LOST, -np.inf

    def note_change(self, rows: Array, changes: Array) -> None:
        """The usual change rises at once, and falls slowly."""
        changes = np.where(self.followed[rows], changes, np.nan)
        self.usual_change[rows] = np.fmax(0.85 * self.usual_change[rows], 0.7 * changes)

    def patch(self, rows: Array, patches: Patches, seconds: float) -> None:
        self.patches[rows], self.patched[rows] = patches, seconds
        gain = (patches.visibility - self.clearest.visibility[rows]).mean(1)
        taken = (gain > -_AS_CLEAR) | (seconds - self.clearest_at[rows] > _CLEAREST_FOR)
        self.clearest[rows[taken]], self.clearest_at[rows[taken]] = patches[taken], seconds

    def rescale(self, factors: Array) -> None:
        """To a picture whose width and height are so many times as large."""
        for places in (self.places, self.seats):
            places[:] = Alignment.at(places.centre * factors, places.scale * factors.min(), places.angle)
        self.velocities[:] *= factors

    def move(self, rows: Array, places: Alignment, seconds: float, states: Array | int) -> None:
        elapsed = seconds - self.seen[rows, None]
        unbroken = self.followed[rows, None] & (elapsed > 0)
        latest = (places.centre - self.places[rows].centre) / np.where(unbroken, elapsed, 1)
        self.velocities[rows] = (self.velocities[rows] + latest) / 2 * unbroken
        self.places[rows], self.seen[rows], self.states[rows] = places, seconds, states
        if (left := places.centre_distance(self.seats[rows]) > places.scale).any():
            self.seats[rows[left]], self.seated[rows[left]] = places[left], seconds
