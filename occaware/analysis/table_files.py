"""The predictions table on disk: CSV or Parquet, written and read in pieces."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyarrow import csv

from occaware.analysis.columns import VISIBILITY
from occaware.analysis.states import STATES
from occaware.core.errors import OccawareError, first_line
from occaware.media.arrow import text_column
from occaware.media.formulas import as_text, from_text

# Writing a CSV file needs neither pandas nor Parquet, and both are slow to import.
if TYPE_CHECKING:
    import pandas as pd

_PARQUET_ROWS = 20_000
_NEEDED = ["input", "frame", "timestamp", "face_id", *VISIBILITY, *STATES]


class TableWriter:
    """Opens its file at the first rows, so a job that fails early leaves an older file whole."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".parquet"):
            raise OccawareError(f"{path}: the output's name must end in .csv or .parquet")
        self._path, self._is_csv = path, path.suffix.lower() == ".csv"
        self._writer: Any = None
        self._waiting: list[pa.Table] = []
        self.rows = 0

    def write(self, table: pa.Table) -> None:
        if self._is_csv and "input" in table.column_names:
            names = text_column([as_text(name) for name in table["input"].to_pylist()])
            table = table.set_column(table.column_names.index("input"), "input", names)
        if self._writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = self._open(table.schema)
        self._waiting.append(table)
        self.rows += len(table)
        if self._is_csv or sum(map(len, self._waiting)) >= _PARQUET_ROWS:
            self._flush()

    def _open(self, schema: pa.Schema) -> Any:
        file = pa.OSFile(str(self._path), "wb")
        if self._is_csv:
            return csv.CSVWriter(file, schema)
        from pyarrow import parquet

        return parquet.ParquetWriter(file, schema)

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            self._writer.write_table(pa.concat_tables(waiting))

    def close(self) -> None:
        if self._writer is not None:
            self._flush()
            self._writer.close()


def read_pieces(path: Path) -> Iterator["pd.DataFrame"]:
    """A table that `predict` wrote in its own format."""
    for piece in _parquet_pieces(path) if path.suffix.lower() == ".parquet" else _csv_pieces(path):
        if missing := [name for name in _NEEDED if name not in piece]:
            raise OccawareError(
                f"{path}: has no column {missing[0]}; it must come from `predict` in its own format"
            )
        yield piece


def _csv_pieces(path: Path) -> Iterator["pd.DataFrame"]:
    from occaware.media.tables import read_chunks

    for piece in read_chunks(
        path, ["input", "face_id"], lambda name: name in _NEEDED[1:] or name.startswith("AU")
    ):
        yield (
            piece.assign(input=piece["input"].map(from_text, na_action="ignore"))
            if "input" in piece
            else piece
        )


def _parquet_pieces(path: Path) -> Iterator["pd.DataFrame"]:
    from pyarrow import parquet

    try:
        with path.open("rb") as file:
            yield from (batch.to_pandas() for batch in parquet.ParquetFile(file).iter_batches())
    except pa.ArrowInvalid as error:
        raise OccawareError(f"{path}: is not a whole Parquet file ({first_line(error)})") from None
