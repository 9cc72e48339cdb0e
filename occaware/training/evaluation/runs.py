"""Finished runs, and the names that tell them apart."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from occaware.core.errors import OccawareError
from occaware.media.storage import read_json
from occaware.reports.results import METRICS
from occaware.training.jobs import EvaluationJob, NetworkJob, network_job, with_defaults
from occaware.training.run_folder import read_config

_REPEATS = ("seed", "data.fold", "run_dir", "sweep_dir", "trainer.", "logger.", "group_by")
_KEYS_IN_NAME = 3


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]
    metrics: dict[str, Any]

    @property
    def trained_occluders(self) -> list[str] | None:
        """None where that is not known: an evaluation's own settings do not say."""
        kinds = self.settings["occlusion.train"] if "name" in self.settings else None
        return self.metrics.get("trained_occluders") or kinds


def flat(nested: dict[str, Any]) -> dict[str, Any]:
    return {str(key): value for key, value in pd.json_normalize(nested).iloc[0].items()}


def _read_run(folder: Path) -> Run:
    settings = read_config(folder)
    try:
        metrics = read_json(folder / METRICS)
        task = metrics["task"]
    except ValueError, KeyError, TypeError:
        raise OccawareError(f"{folder / METRICS}: is damaged, or not the results of a run") from None
    kind: Any = NetworkJob if "name" in settings else EvaluationJob
    if settings.get("task") in ("action_units", "face_parts"):
        kind = network_job(task, settings["model"])
    return Run(folder, flat(with_defaults(kind, settings)), metrics)


def find_runs(folders: list[Path]) -> list[Run]:
    """Finished runs in or directly under these folders."""
    runs = {}
    for folder in folders:
        if not (found := [*folder.glob(METRICS), *sorted(folder.glob(f"*/{METRICS}"))]):
            raise OccawareError(f"{folder}: holds no finished run")
        for path in found:
            runs[path.resolve()] = _read_run(path.parent)
    return list(runs.values())


def differing_settings(runs: list[Run]) -> pd.DataFrame:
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


def by_variant(runs: list[Run]) -> dict[str, list[Run]]:
    """Named by experiment, plus settings that differ among that experiment's runs."""
    experiments: dict[str, list[Run]] = {}
    for run in runs:
        experiments.setdefault(run.settings.get("name", "evaluation"), []).append(run)
    variants: dict[str, list[Run]] = {}
    for name, siblings in experiments.items():
        differing = differing_settings(siblings)
        for run, (_, row) in zip(siblings, differing[_telling_keys(differing)].iterrows(), strict=True):
            variants.setdefault(" ".join([name, *(f"{k}={v}" for k, v in row.items())]), []).append(run)
    return variants
