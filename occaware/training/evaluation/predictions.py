"""The per-sample table of an AU evaluation: one row per face and condition."""

from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.facs import au_name
from occaware.media.tables import read_table


def aus_of(predictions: pd.DataFrame) -> list[str]:
    return [name for name in predictions.columns if au_name(name)]


def field(predictions: pd.DataFrame, suffix: str = "") -> Array:
    """(rows, AUs) of the probabilities, or of the columns with a suffix such as `_label` or `_decision`."""
    return predictions[[au + suffix for au in aus_of(predictions)]].to_numpy(float)


def labels_where(predictions: pd.DataFrame, wanted: Array) -> Array:
    return np.where(wanted, field(predictions, "_label"), np.nan)


def read_predictions(path: Path) -> pd.DataFrame:
    return read_table(path, ["condition"], lambda name: name.startswith("AU") or name == "covered")
