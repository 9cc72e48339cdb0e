"""One page that compares finished runs. Runs that differ only in seed or fold are averaged."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.data.occlusion.settings import kind_of
from occaware.reports.figures import add_legend, draw_bars, draw_lines, panels
from occaware.reports.page import Block, Page, picture_of
from occaware.reports.results import PREDICTIONS, condition_name
from occaware.reports.terminal import summary
from occaware.training.evaluation.au_scores import f1_by_cover, few_positives, label_counts
from occaware.training.evaluation.predictions import read_predictions
from occaware.training.evaluation.resampling import People, interval, interval_text
from occaware.training.evaluation.runs import Run, by_variant, differing_settings, find_runs, flat

_HEADLINE = {
    "action_units": {"f1": "f1.mean", "pr_auc": "pr_auc.mean"},
    "face_parts": {"landmark_error": "landmark_error"},
    "detector": {"found": "found"},
    "motion": {"accuracy": "accuracy.adapted"},
}


def _mean_table(variants: dict[str, list[Run]], path: str) -> pd.DataFrame:
    """Per variant and condition, the mean over its runs of the figure at this dotted path."""
    rows = {
        name: pd.DataFrame(
            [{c: flat(scores).get(path) for c, scores in run.metrics["conditions"].items()} for run in runs],
            dtype=float,
        ).mean()
        for name, runs in variants.items()
    }
    return pd.DataFrame(rows).rename(condition_name).T.rename_axis("run")


def compare_runs(folders: list[Path], output: Path, reference: str | None = None) -> None:
    page = compare(find_runs(folders), reference)
    page.write(output)
    print(f"\n{summary(page)}\n\nComparison: {output}")


def compare(runs: list[Run], reference: str | None = None) -> Page:
    variants = by_variant(runs)
    if reference is not None and reference not in variants:
        raise OccawareError(f"no run is named {reference}; there are: {'; '.join(variants)}")
    page = Page(
        f"Comparison of {len(runs)} runs", sorted({n for run in runs for n in run.metrics["data_notes"]})
    )
    page.notes += [f"{run.folder.name}: {note}" for run in runs for note in run.metrics.get("leak_notes", ())]
    for task, figures in _HEADLINE.items():
        if not (
            some := {name: group for name, group in variants.items() if group[0].metrics["task"] == task}
        ):
            continue
        table = pd.concat(
            [_mean_table(some, path).add_prefix(f"{label} ") for label, path in figures.items()], axis=1
        )
        table.insert(0, "runs", [len(group) for group in some.values()])
        page.blocks.append(Block(f"Means ({task})", table=table, headline=True))
        if task == "action_units":
            default = "occluded_training" if "occluded_training" in some else next(iter(some))
            _add_au_blocks(page, some, reference if reference in some else default)
        if len(some) > 1:
            settings = differing_settings([group[0] for group in some.values()]).set_axis(list(some)).T
            page.blocks.append(Block(f"Settings that differ ({task})", table=settings, folded=True))
    return page


def _per_au(runs: list[Run], metric: str) -> pd.DataFrame:
    """AUs by conditions, averaged over the runs."""
    tables = [
        pd.DataFrame({c: s[metric] for c, s in run.metrics["conditions"].items()}, dtype=float)
        for run in runs
    ]
    return (
        pd.concat(tables).groupby(level=0, sort=False).mean().dropna(how="all").rename(columns=condition_name)
    )


def _add_au_blocks(page: Page, variants: dict[str, list[Run]], reference: str) -> None:
    clean = pd.DataFrame({name: _per_au(runs, "f1").iloc[:, 0] for name, runs in variants.items()}).T
    first = next(iter(variants[reference][0].metrics["conditions"]))
    blocks = [
        Block(
            f"F1 per AU, condition {condition_name(first)}, averaged over seeds and folds",
            table=clean,
            headline=True,
        )
    ]

    figure, axes = panels(len(variants), 1, 2.3)
    for axis, (name, runs) in zip(axes, variants.items(), strict=True):
        draw_bars(axis, _per_au(runs, "pr_auc"), name)
    add_legend(figure)
    blocks.append(
        Block("PR-AUC per AU and condition", "The AU paper's Figure 5.", picture=picture_of(figure))
    )

    tables = {
        name: [read_predictions(run.folder / PREDICTIONS) for run in runs] for name, runs in variants.items()
    }
    figure, (axis,) = panels(1, 1, 4)
    draw_lines(
        axis, pd.DataFrame({n: f1_by_cover(pd.concat(t)) for n, t in tables.items()}).sort_index(), "Mean F1"
    )
    add_legend(figure)
    blocks.append(Block("Accuracy against the share of the face covered", picture=picture_of(figure)))
    tested = {name: {*pd.concat([t["image"] for t in group])} for name, group in tables.items()}
    paired = {name: group for name, group in tables.items() if tested[name] == tested[reference]}
    counts = {name: _labels_of_all_folds(group) for name, group in tables.items()}
    positives = pd.DataFrame({name: c["positives"] for name, c in counts.items()}, dtype="Int64").T
    blocks.append(
        Block(
            "Positive labels tested on",
            table=positives.astype(object).where(positives.notna(), None),
            headline=True,
        )
    )
    if len(paired) > 1:
        text = (
            "Paired 95% intervals, from resampling people. They leave out variation between seeds. "
            "An occluder is seen by a run that trained on its kind."
        )
        trained = {name: runs[0].trained_occluders for name, runs in variants.items()}
        table = _differences(paired, trained, reference)
        blocks.append(Block(f"Mean F1 minus that of {reference}", text, table, headline=True))
    page.blocks += blocks
    page.notes += few_positives(counts[reference])
    behind = _mean_table(variants, "f1.mean") <= _mean_table(variants, "f1_always_present.mean")
    page.notes += [
        f"{name}: mean F1 is no better than always answering 'present' ({', '.join(row.index[row])})."
        for name, row in behind.iterrows()
        if row.any()
    ]
    page.notes += [
        f"{name} was tested on other faces than {reference}, so their figures cannot be compared."
        for name in tables
        if name not in paired
    ]


def _labels_of_all_folds(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Seeds repeat their faces, and folds do not."""
    distinct = {frozenset(table["image"]): table for table in tables}
    return label_counts(pd.concat(distinct.values()))


def _familiarity(condition: str, *trained: list[str] | None) -> str:
    """What a test condition is to two runs, from the kinds that each trained on."""
    if condition == "none":
        return condition_name(condition)
    if condition != kind_of(condition):
        return "held-out cut-outs"
    seen = [condition in kinds for kinds in trained if kinds is not None]
    return ("unseen", "seen by one", "seen")[sum(seen)] if len(seen) == len(trained) else "occluded"


def _differences(
    tables: dict[str, list[pd.DataFrame]], trained: dict[str, list[str] | None], reference: str
) -> pd.DataFrame:
    everything = [table for group in tables.values() for table in group]
    people = People(pd.concat([table["person"] for table in everything]))
    shared = set.intersection(*(set(table["condition"]) for table in everything))

    @cache
    def f1(name: str, conditions: tuple[str, ...]) -> Array:
        return np.asarray(
            np.mean([people.mean_f1(t[t["condition"].isin(conditions)]) for t in tables[name]], 0)
        )

    rows: dict[str, dict[str, str]] = {name: {} for name in tables if name != reference}
    for name, row in rows.items():
        sets: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for condition in filter(shared.__contains__, everything[0]["condition"].unique()):
            sets[_familiarity(condition, trained[name], trained[reference])] += (condition,)
        for label, conditions in sets.items():
            row[label] = interval_text(interval(f1(name, conditions) - f1(reference, conditions)), "+")
    return pd.DataFrame(rows).T
