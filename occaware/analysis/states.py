"""Classroom states as weighted sums of AUs. They are heuristics, and nobody has validated them."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.facs import au_name

if TYPE_CHECKING:
    import pandas as pd

STATES = ("boredom", "confusion", "delight", "frustration", "neutral")
CAVEAT = (
    "The classroom states are unvalidated heuristics, for research with the consent of the people filmed. "
    "The EU AI Act (Article 5(1)(f)) bans emotion inference in schools and workplaces, apart from medical "
    "and safety uses."
)
_SHIPPED = Path(__file__).with_name("states.csv")
_SMALLEST_WEIGHT = 0.05
_RIDGE = 0.5


def read_matrix(path: Path | None = None) -> pd.DataFrame:
    """A row per state; columns are `bias` and AUs. The default is the shipped heuristic."""
    from occaware.media.tables import read_table

    path = path or _SHIPPED
    table = read_table(path, ["state"], lambda name: name == "bias" or au_name(name) is not None)
    if sorted(table["state"].fillna("").str.lower()) != list(STATES):
        raise OccawareError(f"{path}: needs one row for each of {', '.join(STATES)}")
    aus = [name for name in table.columns if au_name(name)]
    matrix = table.set_index(table["state"].str.lower()).reindex(index=STATES, columns=["bias", *aus])
    return matrix.fillna(0).astype(float).round(6)


def read_weights(path: Path | None = None) -> dict[str, Array]:
    """The columns of `read_matrix`. The shipped ones are read without pandas, which is slow to import."""
    if path:
        return {str(name): column.to_numpy() for name, column in read_matrix(path).items()}
    _, *lines = _SHIPPED.read_text(encoding="utf-8").splitlines()  # the first is a remark
    rows = {row.pop("state"): row for row in csv.DictReader(lines)}
    return {name: np.array([float(rows[state][name] or 0) for state in STATES]) for name in rows[STATES[0]]}


class StateScorer:
    def __init__(self, weights: dict[str, Array], aus: list[str]) -> None:
        unused = np.zeros(len(STATES))
        self._weights = np.array([weights.get(au, unused) for au in aus])
        lacking = np.any([unused, *(weights[name] for name in weights.keys() - {"bias", *aus})], 0)
        self._bias = np.where(lacking, np.nan, weights["bias"])

    def __call__(self, probabilities: Array, answered: Array) -> Array:
        """(n, AUs) to (n, states); NaN where an AU with a weight in the state cannot be told."""
        scores = (probabilities @ self._weights + self._bias).clip(0, 1)
        return np.where(~answered @ (self._weights != 0), np.nan, scores)


def fit_state(aus: pd.DataFrame, levels: pd.Series) -> pd.Series:
    """Ridge regression. Small weights are dropped, since each one makes the state need its AU."""
    import pandas as pd
    from sklearn.linear_model import Ridge

    kept = aus.columns[np.abs(Ridge(_RIDGE).fit(aus, levels).coef_) >= _SMALLEST_WEIGHT]
    if kept.empty:
        return pd.Series({"bias": levels.mean()})
    fitted = Ridge(_RIDGE).fit(aus[kept], levels)
    return pd.Series([fitted.intercept_, *fitted.coef_], ["bias", *kept])
