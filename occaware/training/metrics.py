"""Metrics. Per-AU inputs are (n, AUs); NaN labels are unknown; an undefined result is NaN."""

from collections.abc import Callable

import numpy as np
import torch
from torchmetrics.functional.classification import (
    binary_accuracy,
    binary_average_precision,
    binary_calibration_error,
)

from occaware.core.arrays import Array
from occaware.core.facs import COVERED_AT_MOST, PARTS, UNCOVERED_AT_LEAST
from occaware.core.landmarks import part_means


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


def outcomes(decisions: Array, labels: Array) -> Array:
    """(3, ...): where an AU is found and present, where it is found, and where it is present."""
    found, present = (decisions == 1) & ~np.isnan(labels), labels == 1
    return np.stack([found & present, found, present])


def f1_of_counts(hits: Array, found: Array, present: Array) -> Array:
    """From sums of the three `outcomes`."""
    return np.asarray(2 * hits / np.where(present > 0, found + present, np.nan))


def f1(decisions: Array, labels: Array) -> Array:
    return f1_of_counts(*outcomes(decisions, labels).sum(1))


def pr_auc(probabilities: Array, labels: Array) -> Array:
    return _per_au(binary_average_precision, probabilities, labels)


def calibration_error(probabilities: Array, labels: Array) -> Array:
    """Expected calibration error, over 15 equal bins."""
    return _per_au(binary_calibration_error, probabilities, labels, needs_positives=False)


def challenge_score(decisions: Array, labels: Array) -> Array:
    """The EmotioNet challenge's: the mean of accuracy and F1."""
    return np.asarray((_per_au(binary_accuracy, decisions, labels) + f1(decisions, labels)) / 2)


def _per_au_graded(metric: Callable[[Array, Array], float], intensities: Array, labels: Array) -> Array:
    known = ~np.isnan(labels + intensities)
    return np.array(
        [metric(intensities[k, au], labels[k, au]) if k.any() else np.nan for au, k in enumerate(known.T)]
    )


def icc(intensities: Array, labels: Array) -> Array:
    """ICC(3,1) of Shrout and Fleiss, with the model and the labels as two raters. Labels must vary."""

    def consistency(ours: Array, theirs: Array) -> float:
        between_faces, residual = np.var(ours + theirs), np.var(ours - theirs)  # mean squares, to one factor
        return float((between_faces - residual) / (between_faces + residual)) if np.ptp(theirs) else np.nan

    return _per_au_graded(consistency, intensities, labels)


def mean_absolute_error(intensities: Array, labels: Array) -> Array:
    return _per_au_graded(lambda ours, theirs: float(np.abs(ours - theirs).mean()), intensities, labels)


def defined_mean(values: Array) -> Array:
    """Over the last axis, leaving out NaN."""
    counts = np.isfinite(values).sum(-1)
    return np.asarray(np.nansum(values, -1) / np.where(counts > 0, counts, np.nan))


def _mean(values: Array) -> float | None:
    return float(values.mean()) if values.size else None


def part_figures(error: Array, visibility: Array, visible: Array) -> dict[str, float | None]:
    """From each face's landmark error, and its (n, 70) predicted `visibility` and true `visible`."""
    truth, flagged = part_means(visible, PARTS), part_means(visibility, PARTS) < 0.5
    return {
        "landmark_error": _mean(error[np.isfinite(error)]),
        "covered_flagged": _mean(flagged[truth <= COVERED_AT_MOST + 1e-6]),
        "uncovered_flagged": _mean(flagged[truth >= UNCOVERED_AT_LEAST - 1e-6]),
    }
