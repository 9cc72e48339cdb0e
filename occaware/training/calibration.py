"""Fitting a model's calibration and thresholds on validation data."""

import numpy as np
from scipy.optimize import minimize

from occaware.core.arrays import Array
from occaware.core.calibration import UNCHANGED, Calibration, Evidence, sigmoid
from occaware.training.metrics import f1_of_counts

_PULL_TO_UNCHANGED = np.array(
    [4.0, 4.0, 1.0, 4.0, 1.0, 1.0]
)  # so that a small validation set is not overfitted
_FACES_AS_GOOD_AS_A_PRIOR = 30


def trust_in(labels: Array) -> Array:
    """Per AU, 0 to 1: how far (n, AUs) validation labels outweigh a calibration that a model already has."""
    rarer = np.minimum((labels == 1).sum(0), (labels == 0).sum(0))
    return np.asarray(rarer**2 / (rarer**2 + _FACES_AS_GOOD_AS_A_PRIOR**2))


def fit_calibration(
    aware: bool,
    logits: Array,
    evidence: Evidence,
    labels: Array,
    prior: Calibration | None = None,
    trust: Array | None = None,
) -> Calibration:
    """Arrays are (n, AUs). `evidence` is the decision rule's, and NaN labels are unknown.

    With a `prior`, each AU moves from it towards the fit by its share of `trust`.
    """
    fitted = Calibration.unfitted(aware, logits.shape[1])
    terms = fitted.terms(logits, evidence).astype(float)
    for au, known in enumerate(~np.isnan(labels.T)):
        truth = labels[known, au]
        fitted.weights[au] = _logistic_fit(terms[known, au], truth)
        if prior and trust is not None:
            fitted.weights[au] += (1 - trust[au]) * (prior.weights[au] - fitted.weights[au])
        probabilities = sigmoid(terms[known, au] @ fitted.weights[au])
        unseen = fitted.unseen(evidence)[known, au]
        overall = best_threshold(probabilities, truth, 0.5)
        for row, group in enumerate((~unseen, unseen)):
            fitted.thresholds[row, au] = best_threshold(probabilities[group], truth[group], overall)
    if prior and trust is not None:
        fitted.thresholds[:] += (1 - trust) * (prior.thresholds - fitted.thresholds)
    return fitted


def _logistic_fit(terms: Array, truth: Array) -> Array:
    def cost(weights: Array) -> tuple[float, Array]:
        logits, change = terms @ weights, weights - UNCHANGED
        value = (np.logaddexp(0, logits) - truth * logits).sum() + (_PULL_TO_UNCHANGED * change**2).sum() / 2
        return value, terms.T @ (sigmoid(logits) - truth) + _PULL_TO_UNCHANGED * change

    return np.asarray(minimize(cost, UNCHANGED, jac=True, method="L-BFGS-B").x)


def best_threshold(probabilities: Array, truth: Array, fallback: float) -> float:
    """The threshold with the highest F1, halfway between two samples."""
    if not truth.any():
        return fallback
    negated, rank = np.unique(-probabilities, return_inverse=True)
    descending = np.append(-negated, 0)
    hits, found = np.bincount(rank, truth).cumsum(), np.bincount(rank).cumsum()
    best = int(f1_of_counts(hits, found, truth.sum()).argmax())
    return float(descending[best : best + 2].mean())
