"""From logits to calibrated probabilities and decisions, fitted on validation data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from occaware.action_units.reliability import MIN_RELIABILITY
from occaware.facs import Array

_UNCHANGED = np.array([1.0, 0, 0, 0])
_PULL_TO_UNCHANGED = np.array([4.0, 4.0, 1.0, 1.0])  # keeps a small validation set from overfitting


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _terms(logits: Array, hidden: Array) -> Array:
    return np.stack([logits, logits * hidden, hidden, np.ones_like(logits)], -1)


@dataclass(frozen=True)
class Calibration:
    """An aware model's slope, offset and threshold depend on how much of an AU's part is hidden."""

    aware: bool
    weights: Array  # (AUs, 4)
    thresholds: Array  # (2, AUs): where the part is seen, and where it is not

    @classmethod
    def unfitted(cls, aware: bool, aus: int) -> "Calibration":
        return cls(aware, np.tile(_UNCHANGED, (aus, 1)), np.full((2, aus), 0.5))

    @classmethod
    def fit(cls, aware: bool, logits: Array, evidence: Array, labels: Array) -> "Calibration":
        """All arrays are (n, AUs); NaN labels are unknown."""
        fitted = cls.unfitted(aware, logits.shape[1])
        terms = _terms(logits, fitted._hidden(evidence)).astype(float)
        for au, known in enumerate(~np.isnan(labels.T)):
            truth = labels[known, au]
            fitted.weights[au] = _logistic_fit(terms[known, au], truth)
            probabilities = sigmoid(terms[known, au] @ fitted.weights[au])
            unseen = fitted._unseen(evidence[known, au])
            overall = best_threshold(probabilities, truth, 0.5)
            for row, group in enumerate((~unseen, unseen)):
                fitted.thresholds[row, au] = best_threshold(probabilities[group], truth[group], overall)
        return fitted

    def _hidden(self, evidence: Array) -> Array:
        return np.asarray((1 - evidence) * self.aware)

    def _unseen(self, evidence: Array) -> Array:
        return self._hidden(evidence) > 1 - MIN_RELIABILITY

    def apply(self, logits: Array, evidence: Array) -> tuple[Array, Array]:
        """(n, AUs) probabilities, and whether each counts as present."""
        probabilities = sigmoid((_terms(logits, self._hidden(evidence)) * self.weights).sum(-1))
        return probabilities, probabilities >= np.where(
            self._unseen(evidence), self.thresholds[1], self.thresholds[0]
        )

    def to_header(self) -> dict[str, Any]:
        return {"aware": self.aware, "weights": self.weights.tolist(), "thresholds": self.thresholds.tolist()}

    @classmethod
    def from_header(cls, header: dict[str, Any]) -> "Calibration":
        stored = header["calibration"]
        return cls(stored["aware"], np.array(stored["weights"]), np.array(stored["thresholds"]))


def _logistic_fit(terms: Array, truth: Array) -> Array:
    from scipy.optimize import minimize  # prediction never fits, and starts faster without SciPy

    def cost(weights: Array) -> tuple[float, Array]:
        logits, change = terms @ weights, weights - _UNCHANGED
        value = (np.logaddexp(0, logits) - truth * logits).sum() + (_PULL_TO_UNCHANGED * change**2).sum() / 2
        return value, terms.T @ (sigmoid(logits) - truth) + _PULL_TO_UNCHANGED * change

    return np.asarray(minimize(cost, _UNCHANGED, jac=True, method="L-BFGS-B").x)


def best_threshold(probabilities: Array, truth: Array, fallback: float) -> float:
    """The threshold with the highest F1, halfway between two samples."""
    if not truth.any():
        return fallback
    values, group = np.unique(-probabilities, return_inverse=True)
    f1 = 2 * np.bincount(group, truth).cumsum() / (np.bincount(group).cumsum() + truth.sum())
    best = int(f1.argmax())
    return float(-np.append(values, 0)[best : best + 2].mean())
