"""Classroom states as weighted sums of AUs. They are heuristics, and nobody has validated them."""

from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.facs import au_name
from occaware.media.tables import read_table

STATES = ("boredom", "confusion", "delight", "frustration", "neutral")
CAVEAT = (
    "The classroom states are unvalidated heuristics, for research with the consent of the people filmed. "
    "The EU AI Act (Article 5(1)(f)) bans emotion inference in schools and workplaces, apart from medical "
    "and safety uses."
)
_SMALLEST_WEIGHT = 0.05
_RIDGE = 0.5


def read_matrix(path: Path | None = None) -> pd.DataFrame:
    """A row per state; columns are `bias` and AUs. The default is the shipped heuristic."""
    path = path or Path(__file__).with_name("states.csv")
    table = read_table(path, ["state"], lambda name: name == "bias" or au_name(name) is not None)
    if sorted(table["state"].fillna("").str.lower()) != list(STATES):
        raise OccawareError(f"{path}: needs one row for each of {', '.join(STATES)}")
    aus = [name for name in table.columns if au_name(name)]
    matrix = table.set_index(table["state"].str.lower()).reindex(index=STATES, columns=["bias", *aus])
    return matrix.fillna(0).astype(float).round(6)


class StateScorer:
    def __init__(self, matrix: pd.DataFrame, aus: list[str]) -> None:
        self._weights = matrix.reindex(columns=aus, fill_value=0).to_numpy().T
        lacking = matrix.drop(columns=["bias", *aus], errors="ignore").any(axis=1)
        self._bias = matrix["bias"].mask(lacking).to_numpy()

    def __call__(self, probabilities: Array, answered: Array) -> Array:
        """(n, AUs) to (n, states); NaN where an AU with a weight in the state cannot be told."""
        scores = (probabilities @ self._weights + self._bias).clip(0, 1)
        return np.where(~answered @ (self._weights != 0), np.nan, scores)


def fit_state(aus: pd.DataFrame, levels: pd.Series) -> pd.Series:
    """Ridge regression. Small weights are dropped, since each one makes the state need its AU."""
    from sklearn.linear_model import Ridge

    kept = aus.columns[np.abs(Ridge(_RIDGE).fit(aus, levels).coef_) >= _SMALLEST_WEIGHT]
    if kept.empty:
        return pd.Series({"bias": levels.mean()})
    fitted = Ridge(_RIDGE).fit(aus[kept], levels)
    return pd.Series([fitted.intercept_, *fitted.coef_], ["bias", *kept])
