"""What an evaluation leaves in a run folder."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from occaware.media.storage import write_json, write_text
from occaware.media.tables import write_csv
from occaware.reports.page import Page
from occaware.reports.terminal import summary

METRICS = "metrics.json"
PREDICTIONS = "predictions.csv"
SUMMARY = "summary.txt"


def condition_name(condition: object) -> str:
    """As people read it. Settings and data files call the clean condition by its occluder, `none`."""
    return "clean" if condition == "none" else str(condition)


def _with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_nulls(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


@dataclass
class Results:
    metrics: dict[str, Any]
    predictions: pd.DataFrame
    page: Page

    def write(self, folder: Path) -> None:
        write_csv(folder / PREDICTIONS, self.predictions)
        self.page.write(folder / "report.html")
        write_text(folder / SUMMARY, summary(self.page) + "\n")
        write_json(folder / METRICS, _with_nulls(self.metrics))  # last: it marks the run finished
