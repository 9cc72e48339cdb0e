"""The predictions table on disk: CSV or Parquet, written in pieces."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv

from occaware.core.errors import OccawareError
from occaware.media.arrow import text_column
from occaware.media.formulas import as_text

_PARQUET_ROWS = 20_000
_INCOMPLETE = ".incomplete"
_LONGEST_LINE = 65_536


def incomplete_path(path: Path) -> Path:
    """Where an output's rows are until it is whole."""
    return path.with_suffix(_INCOMPLETE + path.suffix)


def require_finished(path: Path) -> None:
    """Refuses the table of a job that is running or was stopped, and a CSV that ends within a row."""
    advice = "let `occaware predict` finish, or run the same command again to carry on"
    if path.stem.endswith(_INCOMPLETE) and path.exists():
        raise OccawareError(f"{path}: is incomplete; {advice}")
    if path.suffix and not path.exists() and incomplete_path(path).exists():
        raise OccawareError(f"{path}: is incomplete, with its rows in {incomplete_path(path).name}; {advice}")
    if path.suffix.lower() == ".csv" and path.is_file():
        with path.open("rb") as file:
            header = file.readline(_LONGEST_LINE)
            file.seek(max(0, path.stat().st_size - _LONGEST_LINE))
            unended = file.read().rpartition(b"\n")[2]
        if unended.strip() and header.startswith(b'"input",') and unended.count(b",") < header.count(b","):
            raise OccawareError(f"{path}: is incomplete, and ends within a row; run `occaware predict` again")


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
