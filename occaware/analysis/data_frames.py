"""The predictions table in pandas, with the same column types whatever its rows hold."""

from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd


def stable_types(table: pa.Table) -> pa.Table:
    """Whole numbers that can be empty become floats; pandas would do that only where one is empty."""
    for i, name in enumerate(table.column_names):
        if name == "face_id" or name.endswith(("_present", "_c")):
            kind = pa.float64() if name == "face_id" else pa.float32()
            table = table.set_column(i, name, table.column(i).cast(kind))
    return table


def to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = stable_types(table).to_pandas()
    return frame
