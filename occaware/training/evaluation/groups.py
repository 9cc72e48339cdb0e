"""Manifest columns as groups to report on."""

import pandas as pd

from occaware.core.errors import OccawareError
from occaware.media.tables import column_name

_MAX_VALUES = 12
_MAX_GROUPS = 200


def groups_of(table: pd.DataFrame, column: str) -> pd.Series:
    """Each row's group. A numeric column with many values is cut into quarters."""
    name = column_name(column)
    if name not in table:
        raise OccawareError(f"group_by: the data has no column {column}, only {', '.join(table.columns)}")
    values = table[name]
    numbers = pd.to_numeric(values, errors="coerce")
    if values.nunique() > _MAX_VALUES and numbers.count() == values.count() and name != "subject":
        values = pd.qcut(numbers, 4, duplicates="drop")
    if values.nunique() > _MAX_GROUPS:
        raise OccawareError(f"group_by: {column} has {values.nunique()} values; the limit is {_MAX_GROUPS}")
    return values.astype("str").fillna("unknown")
