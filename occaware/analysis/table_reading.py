"""Reading a predictions table, in pieces."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from occaware.analysis.columns import VISIBILITY
from occaware.analysis.states import STATES
from occaware.core.errors import OccawareError, first_line
from occaware.media.formulas import from_text

if TYPE_CHECKING:
    import pandas as pd

_NEEDED = ["input", "frame", "timestamp", "face_id", *VISIBILITY, *STATES]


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
