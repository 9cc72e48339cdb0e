"""Reading a predictions table, in pieces."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from occaware.analysis.columns import VISIBILITY
from occaware.analysis.states import STATES
from occaware.analysis.table_files import require_finished
from occaware.core.errors import OccawareError, first_line
from occaware.core.facs import au_name
from occaware.core.head_pose import ANGLES
from occaware.core.landmarks import BOX
from occaware.media.formulas import from_text
from occaware.media.tables import column_name, ends_within_row, header_of, read_chunks, require_file

_KEYS = ["input", "frame", "timestamp"]
_NEEDED = [*_KEYS, "face_id", "confidence", *BOX, *VISIBILITY, *STATES]
_PIECE_ROWS, _PIECE_BYTES = 50_000, 4 << 20


def read_pieces(table: Path | pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A whole table in `predict`'s own format, of any release. Landmarks are left out."""
    name = "the table" if isinstance(table, pd.DataFrame) else table
    for piece in _pieces(table):
        aus = [au for au in piece.columns if au_name(au) == au] or ["AU01"]
        needed = [*_NEEDED, *(au + suffix for au in aus for suffix in ("", "_reliability", "_present"))]
        if missing := [column for column in needed if column not in piece]:
            raise OccawareError(
                f"{name}: has no column {missing[0]}; it must come from `predict` in its own format"
            )
        piece = piece.dropna(how="all")
        if empty := [key for key in _KEYS if (piece[key].isna() | piece[key].isin([np.inf, -np.inf])).any()]:
            raise OccawareError(f"{name}: has a row with no {empty[0]}")
        yield piece


def _is_number(name: str) -> bool:
    return name in _NEEDED[1:] or name in ANGLES or au_name(name.partition("_")[0]) is not None


def _wanted(names: Iterable[str]) -> list[str]:
    return [name for name in names if name == "input" or _is_number(str(name))]


def _pieces(table: Path | pd.DataFrame) -> Iterator[pd.DataFrame]:
    if isinstance(table, pd.DataFrame):
        for first in range(0, len(table), _PIECE_ROWS):
            yield table.iloc[first : first + _PIECE_ROWS][_wanted(table.columns)]
        return
    require_finished(table)
    require_file(table)
    if table.suffix.lower() == ".parquet":
        yield from _parquet_pieces(table)
        return
    if ends_within_row(table, ["input", "face_id"]):
        raise OccawareError(f"{table}: is incomplete, and ends within a row; run `occaware predict` again")
    for piece in _csv_pieces(table):
        if "input" in piece:
            names = piece["input"].dropna().unique()
            piece["input"] = piece["input"].map({name: from_text(name) for name in names})
        yield piece


def _csv_pieces(path: Path) -> Iterator[pd.DataFrame]:
    """Arrow is many times as fast, but reads only what a program wrote; `read_chunks` takes the rest."""
    header, done = header_of(path), 0
    if set(_NEEDED) <= set(header) and sorted(header) == sorted({column_name(name) for name in header}):
        types = {name: pa.string() if name == "input" else pa.float64() for name in _wanted(header)}
        columns = csv.ConvertOptions(
            column_types=types, include_columns=list(types), null_values=[""], strings_can_be_null=True
        )
        try:
            with pa.OSFile(str(path)) as file:
                for batch in csv.open_csv(file, csv.ReadOptions(block_size=_PIECE_BYTES), None, columns):
                    piece = batch.to_pandas().dropna(how="all")
                    yield piece.assign(input=piece["input"].str.strip())
                    done += len(piece)
            return
        except pa.ArrowInvalid:
            pass
    for piece in read_chunks(path, ["input", "face_id"], _is_number, np.float64):
        yield piece.iloc[done:][_wanted(piece.columns)]
        done = max(0, done - len(piece))


def _parquet_pieces(path: Path) -> Iterator[pd.DataFrame]:
    try:
        with path.open("rb") as file:
            table = parquet.ParquetFile(file)
            for batch in table.iter_batches(_PIECE_ROWS, columns=_wanted(table.schema_arrow.names)):
                yield batch.to_pandas(ignore_metadata=True)
    except pa.ArrowInvalid as error:
        raise OccawareError(f"{path}: is not a whole Parquet file ({first_line(error)})") from None
