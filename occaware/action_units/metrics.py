"""Per-AU metrics. Inputs are (n, AUs); NaN labels are unknown; an undefined result is NaN."""

from collections.abc import Callable

import numpy as np
import torch
from torchmetrics.functional.classification import (
    binary_accuracy,
    binary_average_precision,
    binary_calibration_error,
    binary_f1_score,
)

from occaware.facs import Array


def _per_au(
    metric: Callable[..., torch.Tensor], scores: Array, labels: Array, needs_positives: bool = True
) -> Array:
    # One AU at a time: the multilabel forms fail on an AU with no labels, and score 0 with no positives.
    values = np.full(labels.shape[1], np.nan)
    for au, known in enumerate(~np.isnan(labels.T)):
        truth = labels[known, au]
        if truth.any() if needs_positives else len(truth):
            values[au] = metric(
                torch.tensor(scores[known, au], dtype=torch.float64), torch.tensor(truth).long()
            )
    return values


def f1(decisions: Array, labels: Array) -> Array:
    return _per_au(binary_f1_score, decisions, labels)


def pr_auc(probabilities: Array, labels: Array) -> Array:
    return _per_au(binary_average_precision, probabilities, labels)


def calibration_error(probabilities: Array, labels: Array) -> Array:
    """Expected calibration error, over 15 equal bins."""
    return _per_au(binary_calibration_error, probabilities, labels, needs_positives=False)


def challenge_score(decisions: Array, labels: Array) -> Array:
    """The EmotioNet challenge's: the mean of accuracy and F1."""
    return np.asarray((_per_au(binary_accuracy, decisions, labels) + f1(decisions, labels)) / 2)


def defined_mean(values: Array) -> Array:
    """Over the last axis, leaving out NaN."""
    counts = np.isfinite(values).sum(-1)
    return np.asarray(np.nansum(values, -1) / np.where(counts > 0, counts, np.nan))
