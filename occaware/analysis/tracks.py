"""What a tracker knows of each face: where it is, how it moves, and how long its id is kept."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from occaware.core.alignment import Alignment
from occaware.core.arrays import Array, ArrayBatch

_RETRY_FOR = 3.0  # seconds that a hidden face's place is watched in every frame
_MEMORY = (3.0, 60.0)  # seconds that an id is kept: the longer it sat still, the longer
_MAX_COAST = 0.25  # seconds that a face is taken to keep its speed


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
        )

    @property
    def followed(self) -> Array:
        return np.asarray(self.states == TrackState.FOLLOWED)

    def watched(self, seconds: float) -> Array:
        """(n,) whether the model looks for each face in this frame."""
        return np.asarray(self.followed | (self.seen >= seconds - _RETRY_FOR))

    def remembered(self, seconds: float) -> Array:
        return np.asarray(self.followed | (seconds - self.seen <= (self.seen - self.seated).clip(*_MEMORY)))

    def expected(self, seconds: float) -> Alignment:
        coasting = np.minimum(seconds - self.seen, _MAX_COAST) * self.followed
        return self.places.shifted(self.velocities * coasting[:, None])

    def move(self, rows: Array, places: Alignment, seconds: float, states: Array | int) -> None:
        elapsed = seconds - self.seen[rows, None]
        unbroken = self.followed[rows, None] & (elapsed > 0)
        latest = (places.centre - self.places[rows].centre) / np.where(unbroken, elapsed, 1)
        self.velocities[rows] = (self.velocities[rows] + latest) / 2 * unbroken
        self.places[rows], self.seen[rows], self.states[rows] = places, seconds, states
        if (left := places.centre_distance(self.seats[rows]) > places.scale).any():
            self.seats[rows[left]], self.seated[rows[left]] = places[left], seconds
