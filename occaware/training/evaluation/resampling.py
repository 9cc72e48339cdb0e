"""Confidence intervals that resample people, since one person's faces are not independent."""

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.training.evaluation.predictions import field
from occaware.training.metrics import defined_mean, f1_of_counts, outcomes

_RESAMPLES = 1000


class People:
    """One fixed set of resamples, so that differences between models are paired."""

    def __init__(self, names: pd.Series) -> None:
        self._names = pd.Index(sorted(names.unique()))
        count = len(self._names)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        self._weights = np.vstack([np.ones(count), draws]).astype(np.float32)

    def mean_f1(self, predictions: pd.DataFrame) -> Array:
        """Mean F1 over AUs, then conditions: first as measured, then in each resample."""
        means = [defined_mean(self._f1(rows)) for _, rows in predictions.groupby("condition")]
        return defined_mean(np.stack(means, -1))

    def _f1(self, rows: pd.DataFrame) -> Array:
        per_face = outcomes(field(rows, "_decision"), field(rows, "_label")).swapaxes(0, 1)
        per_person = np.zeros((len(self._names), *per_face.shape[1:]), np.float32)
        np.add.at(per_person, self._names.get_indexer(pd.Index(rows["person"])), per_face)
        return f1_of_counts(*np.tensordot(self._weights, per_person, 1).swapaxes(0, 1))


def interval(estimates: Array) -> tuple[float, float, float]:
    """The measured value and its 95% interval, from what `People.mean_f1` returns."""
    resampled = estimates[1:][np.isfinite(estimates[1:])]
    low, high = np.quantile(resampled, (0.025, 0.975)) if len(resampled) else (np.nan, np.nan)
    return float(estimates[0]), float(low), float(high)


def interval_text(values: tuple[float, float, float], sign: str = "") -> str:
    return "–" if np.isnan(values[0]) else "{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(*values, s=sign)
