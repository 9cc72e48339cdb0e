"""Tables as people save them (CSV with any separator, or xlsx), and tables safe to open."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from occaware.core.errors import OccawareError, first_line
from occaware.core.facs import au_name
from occaware.media.formulas import as_text
from occaware.media.storage import atomic_path

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 30
_CHUNK_ROWS = 5_000
_LONGEST_LINE = 65_536
_UNKNOWN = ["", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "NULL", "null", "None"]


def column_name(text: object) -> str:
    """Lower case with underscores; AUs become AU01, also in AU01_present."""
    name = re.sub(r"[\s-]+", "_", str(text).strip().strip("'\"").strip()).lower()
    stem, _, suffix = name.rpartition("_")
    if au := au_name(name):
        return au
    return f"{au}_{suffix}" if (au := au_name(stem)) else name


def read_table(path: Path, keys: Collection[str], is_number: Callable[[str], bool]) -> pd.DataFrame:
    """The table whose header has one of `keys`, indexed by line number.

    Columns are named by `column_name`. Those that `is_number` picks are float32, the rest are
    stripped text, and empty cells are missing values.
    """
    return pd.concat(read_chunks(path, keys, is_number))


def require_file(path: Path) -> None:
    if not path.is_file():
        raise OccawareError(f"{path}: " + ("is a folder, not a table" if path.is_dir() else "no such file"))


def header_of(path: Path) -> list[str]:
    """The cells of a file's first line, as they stand between commas."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return [cell.strip('"') for cell in file.readline(_LONGEST_LINE).rstrip("\n").split(",")]


def read_chunks(
    path: Path, keys: Collection[str], is_number: Callable[[str], bool], kind: type[np.floating] = np.float32
) -> Iterator[pd.DataFrame]:
    """`read_table` in pieces, for tables too large to hold twice."""
    require_file(path)
    try:
        with _open_text(path) as file:
            header_line, separator, names = _find_header(file, path, keys)
            numbers = [name for name in names if is_number(name)]
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                chunks = pd.read_csv(
                    file,
                    sep=separator,
                    names=names,
                    dtype={name: "str" for name in names if name not in numbers},
                    index_col=False,
                    keep_default_na=False,
                    na_values={name: _UNKNOWN if name in numbers else [""] for name in names},
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=_CHUNK_ROWS,
                )
                for chunk in chunks:
                    chunk.index += header_line + 1
                    yield _clean(chunk, numbers, path, kind)
    except UnicodeDecodeError:
        raise OccawareError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8' or xlsx") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error, BadZipFile) as error:
        raise OccawareError(f"{path}: broken table below its header: {first_line(error)}") from None


def ends_within_row(path: Path, keys: Collection[str]) -> bool:
    """Whether a text table was cut off: its last line has no end, and fewer cells than its header."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LONGEST_LINE))
        unended = re.split(r"[\r\n]", file.read().decode(errors="replace"))[-1]
    if not unended.strip() or "\0" in unended or path.suffix.lower() == ".xlsx":
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        _, separator, names = _find_header(text, path, keys)
    return len(next(csv.reader([unended], delimiter=separator))) < len(names)


def _open_text(path: Path) -> TextIO:
    if path.suffix.lower() != ".xlsx":
        return path.open(encoding="utf-8-sig")
    sheet = pd.read_excel(path, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    return io.StringIO(sheet.to_csv(header=False, index=False))


def _find_header(file: TextIO, path: Path, keys: Collection[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(iter(file.readline, ""), _HEADER_WITHIN_LINES), 1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [column_name(cell) or f"_unnamed_{i}" for i, cell in enumerate(cells)]
            if any(key in names for key in keys):
                if repeated := [name for name in names if names.count(name) > 1]:
                    raise OccawareError(f"{path}: has two columns named {repeated[0]}")
                return number, separator, names
    raise OccawareError(f"{path}: has no header with a column named {' or '.join(keys)}")


def _clean(chunk: pd.DataFrame, numbers: list[str], path: Path, kind: type[np.floating]) -> pd.DataFrame:
    _require_one_decimal_mark(chunk[numbers], path)
    columns: dict[str, Any] = {}
    for name in chunk.columns:
        column = chunk[name]
        if name in numbers:
            columns[name] = _to_numbers(column, path).astype(kind)
        elif not name.startswith("_unnamed_"):
            columns[name] = _stripped(column)
    return pd.DataFrame(columns).dropna(how="all")


def _require_one_decimal_mark(numbers: pd.DataFrame, path: Path) -> None:
    """1,200 may be 1.2 or 1200, and so may 1.200 in a table that has decimal commas."""
    text = numbers.select_dtypes(exclude=["number", "bool"])
    cells = pd.Series(text.astype("str").stack()).dropna().astype("str")
    if len(commas := cells[cells.str.fullmatch(r"\s*-?[\d.]+,\d+\s*")]):
        points = cells.str.contains(r"\d\.\d").any() or (numbers.select_dtypes("number") % 1 > 0).any(
            axis=None
        )
        if points or commas.str.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*").all():
            line, name = commas.index[0]
            raise OccawareError(
                f"{path}, line {line}: {name} is '{commas.iloc[0]}', but the table's decimal mark is "
                "unclear; use one mark, and no thousands separators"
            )


def _stripped(column: pd.Series) -> pd.Series:
    text = column.str.strip()
    return text.mask(text == "")


def _to_numbers(column: pd.Series, path: Path) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        text = _stripped(column.astype("str")).str.lower().replace({"true": "1", "false": "0"})
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        wrong = text.notna() & ~np.isfinite(values)
    else:
        values, wrong = column, np.isinf(column)
    if wrong.any():
        line = wrong.idxmax()
        raise OccawareError(f"{path}, line {line}: {column.name} is '{column[line]}', not a number")
    return values


def write_csv(path: Path, table: pd.DataFrame, digits: int = 6) -> None:
    safe = table.rename(columns=as_text)
    for name in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].map(lambda cell: as_text(str(cell)), na_action="ignore")
    with atomic_path(path) as partial:
        safe.to_csv(partial, index=False, float_format=f"%.{digits}g")
