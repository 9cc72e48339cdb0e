"""From logits to calibrated probabilities, and the thresholds at which an AU is present."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occaware.core.arrays import Array

MIN_RELIABILITY = 0.6  # below this, there is no answer
UNCHANGED = np.array([1.0, 0, 0, 0])  # the weights that leave a logit as it is


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


@dataclass(frozen=True, eq=False)
class Calibration:
    """An aware model's slope, offset and threshold depend on how much of an AU's evidence is hidden."""

    aware: bool
    weights: Array  # (AUs, 4), for the four `terms`
    thresholds: Array  # (2, AUs): where the evidence is seen, and where it is not

    @classmethod
    def unfitted(cls, aware: bool, aus: int) -> "Calibration":
        return cls(aware, np.tile(UNCHANGED, (aus, 1)), np.full((2, aus), 0.5))

    def of(self, rows: Sequence[int | None]) -> "Calibration":
        """For these of its AUs; None is a new one."""
        new = self.unfitted(self.aware, 1)
        picked = [-1 if row is None else row for row in rows]
        weights, thresholds = (
            np.vstack([self.weights, new.weights]),
            np.hstack([self.thresholds, new.thresholds]),
        )
        return Calibration(self.aware, weights[picked], thresholds[:, picked])

    def terms(self, logits: Array, evidence: Array) -> Array:
        """(n, AUs, 4) from two (n, AUs) arrays."""
        hidden = self._hidden(evidence)
        return np.stack([logits, logits * hidden, hidden, np.ones_like(logits)], -1)

    def unseen(self, evidence: Array) -> Array:
        """Where the second row of thresholds holds."""
        return self._hidden(evidence) > 1 - MIN_RELIABILITY

    def apply(self, logits: Array, evidence: Array) -> tuple[Array, Array]:
        """(n, AUs) probabilities, and whether each reaches its threshold."""
        probabilities = sigmoid((self.terms(logits, evidence) * self.weights).sum(-1))
        thresholds = np.where(self.unseen(evidence), self.thresholds[1], self.thresholds[0])
        return probabilities, probabilities >= thresholds

    def _hidden(self, evidence: Array) -> Array:
        return np.asarray((1 - evidence) * self.aware)
