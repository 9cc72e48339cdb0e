"""Figures worked out from the per-sample table of an AU evaluation."""

from typing import Any

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.calibration import MIN_RELIABILITY
from occaware.core.targets import intensity_column
from occaware.training import metrics
from occaware.training.evaluation.predictions import aus_of, field, labels_where
from occaware.training.evaluation.resampling import People, interval

_COVER_BINS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1.0)
FEW_POSITIVES = 10


def _named(values: Array, aus: list[str], every_au: list[str]) -> dict[str, float]:
    by_au = dict(zip(aus, values.tolist(), strict=True))
    return {**{au: by_au.get(au, np.nan) for au in every_au}, "mean": float(metrics.defined_mean(values))}


def condition_scores(rows: pd.DataFrame, every_au: list[str]) -> dict[str, dict[str, float]]:
    probabilities, decisions, labels = field(rows), field(rows, "_decision"), field(rows, "_label")
    answered = field(rows, "_reliability") >= MIN_RELIABILITY
    scores = {
        "f1": metrics.f1(decisions, labels),
        "pr_auc": metrics.pr_auc(probabilities, labels),
        "f1_always_present": metrics.f1(np.ones_like(labels), labels),
        "calibration_error": metrics.calibration_error(probabilities, labels),
        "challenge_score": metrics.challenge_score(decisions, labels),
        "answered": answered.mean(0),
        "f1_answered": metrics.f1(decisions, labels_where(rows, answered)),
    }
    if intensity_column(aus_of(rows)[0]) in rows:
        intensities, coded = field(rows, "_intensity"), field(rows, "_intensity_label")
        scores["intensity_icc"] = metrics.icc(intensities, coded)
        scores["intensity_mae"] = metrics.mean_absolute_error(intensities, coded)
    return {name: _named(values, aus_of(rows), every_au) for name, values in scores.items()}


def label_counts(predictions: pd.DataFrame) -> pd.DataFrame:
    """Per AU, its positive and its known labels. Each face counts once."""
    labels = field(predictions[predictions["condition"] == predictions["condition"].iloc[0]], "_label")
    counts = {"positives": (labels == 1).sum(0), "known": np.isfinite(labels).sum(0)}
    return pd.DataFrame(counts, aus_of(predictions))


def few_positives(counts: pd.DataFrame) -> list[str]:
    """A note on the AUs whose figures could be luck."""
    few = counts["positives"][counts["positives"].between(1, FEW_POSITIVES - 1)]
    aus = ", ".join(f"{au} ({count})" for au, count in few.items())
    return [f"With under {FEW_POSITIVES} positives, the figures say little for {aus}."] if aus else []


def _mean_f1(rows: pd.DataFrame, wanted: Array) -> float:
    return float(metrics.defined_mean(metrics.f1(field(rows, "_decision"), labels_where(rows, wanted))))


def against_clean(predictions: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Mean F1 on occluded faces, where the AU's part is uncovered and where the model answers.

    `clean` is the same faces and AUs without their occluder, so the two are like for like.
    """
    clean, occluded = (predictions[(predictions["condition"] == "none") == flag] for flag in (True, False))
    if clean.empty or occluded.empty:
        return {}
    clean = pd.concat([clean] * (len(occluded) // len(clean)))
    subsets = {
        "part_uncovered": field(occluded, "_uncovered") == 1,
        "answered": field(occluded, "_reliability") >= MIN_RELIABILITY,
    }
    return {
        name: {
            "occluded": _mean_f1(occluded, wanted),
            "clean": _mean_f1(clean, wanted),
            "share": float(wanted.mean()),
        }
        for name, wanted in subsets.items()
    }


def risk_coverage(predictions: pd.DataFrame) -> pd.DataFrame:
    """Risk (1 - mean F1) against the share of answers given, as the reliability limit rises."""
    reliability = field(predictions, "_reliability")
    kept = [reliability >= limit for limit in (0, 0.02, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.97)]
    risks = {"1 - mean F1": [1 - _mean_f1(predictions, wanted) for wanted in kept]}
    return pd.DataFrame(risks, pd.Index([wanted.mean() for wanted in kept], name="share of answers given"))


def f1_by_cover(predictions: pd.DataFrame) -> pd.Series:
    groups = predictions.groupby(
        pd.cut(predictions["covered"], _COVER_BINS, include_lowest=True), observed=True
    )
    points = {rows["covered"].mean(): _mean_f1(rows, np.array(True)) for _, rows in groups}
    return pd.Series(points, name="mean F1").rename_axis("share of the face covered")


def group_scores(predictions: pd.DataFrame, groups: pd.Series) -> dict[str, Any]:
    """Per group: F1 of each AU with enough positives, and mean F1 with its interval."""
    scores = {}
    for value, rows in predictions.groupby(groups.to_numpy()):
        people, conditions = People(rows["person"]), {}
        for condition, some in rows.groupby("condition", sort=False):
            labels = field(some, "_label")
            f1 = np.where(
                (labels == 1).sum(0) >= FEW_POSITIVES, metrics.f1(field(some, "_decision"), labels), np.nan
            )
            conditions[condition] = {
                "f1": dict(zip(aus_of(rows), f1.tolist(), strict=True)),
                "mean_f1": interval(people.mean_f1(some)),
            }
        scores[str(value)] = {"people": rows["person"].nunique(), "conditions": conditions}
    return scores
