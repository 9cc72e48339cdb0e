"""From logits to calibrated probabilities, and the thresholds at which an AU is present."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occaware.core.arrays import Array, ArrayBatch

MIN_RELIABILITY = 0.6  # below this, there is no answer
UNCHANGED = np.array([1.0, 0, 0, 0, 0, 0])  # the weights that leave a logit as it is


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


@dataclass(frozen=True, eq=False)
class Evidence(ArrayBatch):
    """What calibration is told was seen, from 0 to 1."""

    own: Array  # (n, AUs): of the part that shows each AU
    face: Array  # (n,): of the whole face


@dataclass(frozen=True, eq=False)
class Calibration:
    """An aware model's slope, offset and threshold depend on how much of an AU's own part is hidden.

    Slope and offset also depend on the rest of the face: a mask makes a network less sure of the brows too.
    """

    aware: bool
    weights: Array  # (AUs, 6), for the six `terms`
    thresholds: Array  # (2, AUs): where the evidence is seen, and where it is not

    @classmethod
    def unfitted(cls, aware: bool, aus: int) -> Calibration:
        return cls(aware, np.tile(UNCHANGED, (aus, 1)), np.full((2, aus), 0.5))

    def of(self, rows: Sequence[int | None]) -> Calibration:
        """For these of its AUs; None is a new one."""
        new = self.unfitted(self.aware, 1)
        picked = [-1 if row is None else row for row in rows]
        weights, thresholds = (
            np.vstack([self.weights, new.weights]),
            np.hstack([self.thresholds, new.thresholds]),
        )
        return Calibration(self.aware, weights[picked], thresholds[:, picked])

    def terms(self, logits: Array, evidence: Evidence) -> Array:
        """(n, AUs, 6) from (n, AUs) logits."""
        hidden = self._hidden(evidence)
        elsewhere = evidence.own * (1 - evidence.face[:, None]) * self.aware
        return np.stack(
            [logits, logits * hidden, hidden, logits * elsewhere, elsewhere, np.ones_like(logits)], -1
        )

    def unseen(self, evidence: Evidence) -> Array:
        """Where the second row of thresholds holds."""
        return self._hidden(evidence) > 1 - MIN_RELIABILITY

    def apply(self, logits: Array, evidence: Evidence) -> tuple[Array, Array]:
        """(n, AUs) probabilities, and whether each reaches its threshold."""
        probabilities = sigmoid((self.terms(logits, evidence) * self.weights).sum(-1))
        thresholds = np.where(self.unseen(evidence), self.thresholds[1], self.thresholds[0])
        return probabilities, probabilities >= thresholds

    def _hidden(self, evidence: Evidence) -> Array:
        return np.asarray((1 - evidence.own) * self.aware)
