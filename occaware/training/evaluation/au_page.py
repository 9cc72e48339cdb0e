"""The results of an AU evaluation."""

from typing import Any

import pandas as pd
from sklearn.metrics import precision_recall_curve

from occaware.core.facs import AU_NAMES
from occaware.reports.figures import add_legend, draw_lines, panels
from occaware.reports.page import Block, Page, picture_of
from occaware.reports.results import Results, condition_name
from occaware.training.evaluation import au_scores
from occaware.training.evaluation.predictions import aus_of
from occaware.training.evaluation.resampling import interval_text

_MEANS = {
    "f1": "F1",
    "f1_always_present": "F1 of always 'present'",
    "pr_auc": "PR-AUC",
    "calibration_error": "calibration error",
    "challenge_score": "challenge score",
    "answered": "answered",
}
_INTENSITY = {"intensity_icc": "Intensity: ICC(3,1)", "intensity_mae": "Intensity: mean absolute error"}


def au_results(predictions: pd.DataFrame, every_au: list[str], groups: dict[str, pd.Series]) -> Results:
    by_condition = predictions.groupby("condition", sort=False)
    conditions = {name: au_scores.condition_scores(rows, every_au) for name, rows in by_condition}
    counts = au_scores.label_counts(predictions)
    metrics: dict[str, Any] = {
        "task": "action_units",
        "labels": counts.to_dict(),
        "conditions": conditions,
        "against_clean": au_scores.against_clean(predictions),
        "groups": {column: au_scores.group_scores(predictions, values) for column, values in groups.items()},
    }

    def table(rows: dict[Any, dict[str, float]]) -> pd.DataFrame:
        return pd.DataFrame(rows).T.rename(condition_name).rename_axis("condition")

    means = table(
        {c: {label: s[key]["mean"] for key, label in _MEANS.items()} for c, s in conditions.items()}
    )
    blocks = [
        Block("Labels", table=counts.T, headline=True),
        Block("F1", table=table({c: s["f1"] for c, s in conditions.items()}), headline=True),
        Block("PR-AUC", table=table({c: s["pr_auc"] for c, s in conditions.items()}), headline=True),
        Block(
            "Means over AUs",
            "F1 counts every face, also where `predict` would give no answer.",
            means,
            headline=True,
        ),
        Block("Precision against recall", picture=picture_of(_precision_recall(predictions))),
    ]
    for key, title in _INTENSITY.items():
        figures = table({c: s[key] for c, s in conditions.items() if key in s})
        if figures.notna().any(axis=None):
            blocks.append(Block(title, "Over every face with a coded intensity.", figures, headline=True))
    if metrics["against_clean"]:
        blocks.append(_occlusion_block(predictions, metrics["against_clean"]))
    for column, scores in metrics["groups"].items():
        blocks += _group_blocks(column, scores)
    notes = au_scores.few_positives(counts) + _no_better_than_always(conditions)
    return Results(metrics, predictions, Page("Action units", notes, blocks))


def _no_better_than_always(conditions: dict[Any, dict[str, dict[str, float]]]) -> list[str]:
    beaten = [c for c, s in conditions.items() if s["f1"]["mean"] <= s["f1_always_present"]["mean"]]
    names = ", ".join(map(condition_name, beaten))
    return [f"Mean F1 is no better than always answering 'present' ({names})."] if names else []


def _precision_recall(predictions: pd.DataFrame) -> Any:
    aus = aus_of(predictions)
    figure, axes = panels(len(aus), 6, 2.1, sharex=True, sharey=True)
    for axis, au in zip(axes, aus, strict=True):
        for condition, rows in predictions.dropna(subset=f"{au}_label").groupby("condition", sort=False):
            if rows[f"{au}_label"].any():
                precision, recall, _ = precision_recall_curve(rows[f"{au}_label"], rows[au])
                axis.plot(recall, precision, label=condition_name(condition), linewidth=1)
        axis.set_title(f"{au}\n{AU_NAMES.get(au, '')}", fontsize=10)
    add_legend(figure)
    return figure


def _occlusion_block(predictions: pd.DataFrame, against_clean: dict[str, dict[str, float]]) -> Block:
    figure, (left, right) = panels(2, 2)
    draw_lines(left, au_scores.f1_by_cover(predictions).to_frame(), "Mean F1")
    draw_lines(
        right,
        au_scores.risk_coverage(predictions[predictions["condition"] != "none"]),
        "Risk on occluded faces: 1 - mean F1",
    )
    text = (
        "The table has mean F1 where an AU's own part is uncovered, and where the model gives an answer, "
        "beside the same faces and AUs without the occluder."
    )
    return Block("Occlusion and reliability", text, pd.DataFrame(against_clean).T, picture_of(figure))


def _group_blocks(column: str, scores: dict[str, Any]) -> list[Block]:
    means = {
        group: {
            "people": s["people"],
            **{condition_name(c): interval_text(v["mean_f1"]) for c, v in s["conditions"].items()},
        }
        for group, s in scores.items()
    }
    first = next(iter(next(iter(scores.values()))["conditions"]))
    per_au = {group: s["conditions"][first]["f1"] for group, s in scores.items()}
    return [
        Block(
            f"Mean F1 by {column}",
            "With 95% intervals that resample people.",
            pd.DataFrame(means).T,
            headline=True,
        ),
        Block(
            f"F1 by {column}, condition {condition_name(first)}",
            "Only AUs with ten positives in the group.",
            pd.DataFrame(per_au).T,
        ),
    ]
