"""The predictions table on disk: whether a file is one, and whether it is whole."""

import csv
import re
from pathlib import Path

import pyarrow as pa

from occaware.analysis.states import STATES
from occaware.core.errors import OccawareError
from occaware.core.facs import EXPRESSIONS

INCOMPLETE = ".incomplete"
_LONGEST_LINE = 65_536
_OWN_HEADS = (["input", "frame", "timestamp", "face_id", "success"], ["input", "expression", "occlusion"])
_BORROWED_HEADS = (["frame", "face_id", "timestamp", "confidence", "success"], ["FaceRectX", "FaceRectY"])
_LATER_COLUMN = re.compile(
    r"AU\d+(_reliability|_present|_intensity|_r|_c)?|(x|y|sigma)_\d+|box_(x|y|width|height)|\w+_visibility"
    r"|pose_R[xyz]|Face(RectWidth|RectHeight|Score)|[XYZ]|(?i:yaw|pitch|roll)|confidence|input|frame|approx_time|"
    + "|".join([*STATES, *EXPRESSIONS])
)


def incomplete_path(path: Path) -> Path:
    """Where an output's rows are until it is whole."""
    return path.with_suffix(INCOMPLETE + path.suffix)


def require_finished(path: Path) -> None:
    """Refuses the table of a job that is running or was stopped, and a CSV that ends within a row."""
    advice = "let `occaware predict` finish, or run the same command again to carry on"
    if path.stem.endswith(INCOMPLETE) and path.exists():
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


def is_predictions_table(path: Path) -> bool:
    """One to which somebody added a column is not, nor is one that OpenFace or py-feat wrote itself."""
    names, as_we_write = _csv_header(path) if path.suffix.lower() == ".csv" else _parquet_header(path)
    return any(
        names[: len(head)] == head and all(map(_LATER_COLUMN.fullmatch, names[len(head) :]))
        for head in _OWN_HEADS + (_BORROWED_HEADS if as_we_write else ())
    )


def _csv_header(path: Path) -> tuple[list[str], bool]:
    with path.open(encoding="utf-8", errors="replace") as file:
        line = file.readline(_LONGEST_LINE)
    return next(csv.reader([line])), line.startswith('"')


def _parquet_header(path: Path) -> tuple[list[str], bool]:
    from pyarrow import parquet

    try:
        with path.open("rb") as file:
            schema = parquet.ParquetFile(file).schema_arrow
    except pa.ArrowException, OSError:
        return [], False
    return schema.names, not schema.metadata
