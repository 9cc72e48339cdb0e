"""Confidence intervals that resample people, since one person's faces are not independent."""

import numpy as np
import pandas as pd

from occaware.action_units.metrics import defined_mean
from occaware.evaluation.predictions import field
from occaware.facs import Array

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
        labels = field(rows, "_label")
        said, true = (field(rows, "_decision") == 1) & ~np.isnan(labels), labels == 1
        counts = np.zeros((len(self._names), 3, labels.shape[1]), np.float32)
        np.add.at(
            counts, self._names.get_indexer(pd.Index(rows["person"])), np.stack([said & true, said, true], 1)
        )
        hits, positives_said, positives = np.tensordot(self._weights, counts, 1).swapaxes(0, 1)
        return np.asarray(2 * hits / np.where(positives > 0, positives_said + positives, np.nan))


def interval(estimates: Array) -> tuple[float, float, float]:
    """The measured value and its 95% interval, from what `People.mean_f1` returns."""
    resampled = estimates[1:][np.isfinite(estimates[1:])]
    low, high = np.quantile(resampled, (0.025, 0.975)) if len(resampled) else (np.nan, np.nan)
    return float(estimates[0]), float(low), float(high)


def interval_text(values: tuple[float, float, float], sign: str = "") -> str:
    return "–" if np.isnan(values[0]) else "{:{s}.3f} ({:{s}.3f} to {:{s}.3f})".format(*values, s=sign)
