"""One page that compares finished runs. Runs that differ only in seed or fold are averaged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from occaware.core.errors import OccawareError
from occaware.media.storage import read_json
from occaware.reports.figures import add_legend, draw_bars, draw_lines, panels
from occaware.reports.page import Block, Page, picture_of
from occaware.reports.results import METRICS, PREDICTIONS
from occaware.reports.terminal import summary
from occaware.training.evaluation.au_scores import f1_by_cover
from occaware.training.evaluation.predictions import read_predictions
from occaware.training.evaluation.resampling import People, interval, interval_text

_REPEATS = ("seed", "data.fold", "run_dir", "sweep_dir", "trainer.", "logger.", "group_by")
_KEYS_IN_NAME = 3
_SEEN = ("sunglasses", "hand", "mask")
_HEADLINE = {
    "action_units": {"f1": "f1.mean", "pr_auc": "pr_auc.mean"},
    "face_parts": {"landmark_error": "landmark_error"},
    "detector": {"found": "found"},
    "motion": {"accuracy": "accuracy.adapted"},
}


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]
    metrics: dict[str, Any]


def _flat(nested: dict[str, Any]) -> dict[str, Any]:
    return {str(key): value for key, value in pd.json_normalize(nested).iloc[0].items()}


def find_runs(folders: list[Path]) -> list[Run]:
    """Finished runs in or directly under these folders."""
    runs = {}
    for folder in folders:
        if not (found := [*folder.glob(METRICS), *sorted(folder.glob(f"*/{METRICS}"))]):
            raise OccawareError(f"{folder}: holds no finished run")
        for path in found:
            settings = yaml.safe_load(path.with_name("config.yaml").read_text(encoding="utf-8"))
            runs[path.resolve()] = Run(path.parent, _flat(settings), read_json(path))
    return list(runs.values())


def _differing(runs: list[Run]) -> pd.DataFrame:
    """Per run, as text, the settings in which these runs differ."""
    keys = dict.fromkeys(key for run in runs for key in run.settings if not key.startswith(_REPEATS))
    table = pd.DataFrame([{key: str(run.settings.get(key)) for key in keys} for run in runs])
    return table.loc[:, table.nunique() > 1]


def _telling_keys(differing: pd.DataFrame) -> list[str]:
    """Of many, only those that it takes to tell the runs apart."""
    if differing.shape[1] <= _KEYS_IN_NAME:
        return list(differing.columns)
    keys: list[str] = []
    for key in differing.columns:
        if differing.groupby([*keys, key]).ngroups > (differing.groupby(keys).ngroups if keys else 1):
            keys.append(key)
    return keys


def _by_variant(runs: list[Run]) -> dict[str, list[Run]]:
    """Named by experiment, plus settings that differ among that experiment's runs."""
    experiments: dict[str, list[Run]] = {}
    for run in runs:
        experiments.setdefault(run.settings.get("name", "evaluation"), []).append(run)
    variants: dict[str, list[Run]] = {}
    for name, siblings in experiments.items():
        differing = _differing(siblings)
        for run, (_, row) in zip(siblings, differing[_telling_keys(differing)].iterrows(), strict=True):
            variants.setdefault(" ".join([name, *(f"{k}={v}" for k, v in row.items())]), []).append(run)
    return variants


def _mean_table(variants: dict[str, list[Run]], path: str) -> pd.DataFrame:
    """Per variant and condition, the mean over its runs of the figure at this dotted path."""
    rows = {
        name: pd.DataFrame(
            [{c: _flat(scores).get(path) for c, scores in run.metrics["conditions"].items()} for run in runs],
            dtype=float,
        ).mean()
        for name, runs in variants.items()
    }
    return pd.DataFrame(rows).T.rename_axis("run")


def compare_runs(folders: list[Path], output: Path, reference: str | None = None) -> None:
    page = compare(find_runs(folders), reference)
    page.write(output)
    print(f"\n{summary(page)}\n\nComparison: {output}")


def compare(runs: list[Run], reference: str | None = None) -> Page:
    variants = _by_variant(runs)
    if reference is not None and reference not in variants:
        raise OccawareError(f"no run is named {reference}; there are: {'; '.join(variants)}")
    page = Page(
        f"Comparison of {len(runs)} runs", sorted({n for run in runs for n in run.metrics["data_notes"]})
    )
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
            settings = _differing([group[0] for group in some.values()]).set_axis(list(some)).T
            page.blocks.append(Block(f"Settings that differ ({task})", table=settings, folded=True))
    return page


def _per_au(runs: list[Run], metric: str) -> pd.DataFrame:
    """AUs by conditions, averaged over the runs."""
    tables = [
        pd.DataFrame({c: s[metric] for c, s in run.metrics["conditions"].items()}, dtype=float)
        for run in runs
    ]
    return pd.concat(tables).groupby(level=0, sort=False).mean().dropna(how="all")


def _add_au_blocks(page: Page, variants: dict[str, list[Run]], reference: str) -> None:
    clean = pd.DataFrame({name: _per_au(runs, "f1").iloc[:, 0] for name, runs in variants.items()}).T
    first = next(iter(variants[reference][0].metrics["conditions"]))
    blocks = [
        Block(f"F1 per AU, condition {first}, averaged over seeds and folds", table=clean, headline=True)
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
    if len(paired) > 1:
        text = "Paired 95% intervals, from resampling people. They leave out variation between seeds."
        blocks.append(
            Block(f"Mean F1 minus that of {reference}", text, _differences(paired, reference), headline=True)
        )
    page.blocks += blocks
    page.notes += [
        f"{name} was tested on other faces than {reference}, so their figures cannot be compared."
        for name in tables
        if name not in paired
    ]


def _differences(tables: dict[str, list[pd.DataFrame]], reference: str) -> pd.DataFrame:
    everything = [table for group in tables.values() for table in group]
    people = People(pd.concat([table["person"] for table in everything]))
    shared = set.intersection(*(set(table["condition"]) for table in everything))
    sets = {"clean": shared & {"none"}, "seen": shared & {*_SEEN}, "unseen": shared - {"none", *_SEEN}}
    rows: dict[str, dict[str, str]] = {name: {} for name in tables if name != reference}
    for label, conditions in sets.items():
        if conditions:
            f1 = {
                name: np.mean([people.mean_f1(t[t["condition"].isin(conditions)]) for t in group], 0)
                for name, group in tables.items()
            }
            for name, row in rows.items():
                row[label] = interval_text(interval(f1[name] - f1[reference]), "+")
    return pd.DataFrame(rows).T
