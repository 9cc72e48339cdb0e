"""The manifest: one face a row. Every data set is read into this form."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.errors import OccawareError
from occaware.core.facs import au_name
from occaware.core.landmarks import BOX, COLUMNS, COUNT
from occaware.core.targets import HEAD_COLUMNS, MAX_INTENSITY, is_intensity
from occaware.media.formulas import from_text
from occaware.media.tables import read_table

VISIBLE = [f"visible_{i}" for i in range(COUNT)]
_LANDMARKS_68 = [name for name in COLUMNS if int(name[2:]) < 68]


@dataclass(frozen=True)
class Manifest:
    table: pd.DataFrame  # indexed by the source's line numbers, where it has them
    root: Path  # `image` is relative to this
    source: Path
    unreadable: tuple[tuple[str, str], ...] = ()  # where and why, for rows that the reader left out

    @property
    def aus(self) -> list[str]:
        return sorted(name for name in self.table.columns if au_name(name))

    def error(self, wrong: pd.Series, problem: str) -> OccawareError:
        """Names the first row where `wrong` is true."""
        return OccawareError(f"{self.source}, line {wrong.idxmax()}: {problem}")


def is_geometry(column: str) -> bool:
    return column in BOX or re.fullmatch(r"(x|y|visible)_\d+", column) is not None


def is_label(column: str) -> bool:
    """An AU's presence or intensity."""
    return au_name(column) is not None or is_intensity(column)


def _is_number(column: str) -> bool:
    return is_geometry(column) or is_label(column) or column in ("frame", "sunglasses", *HEAD_COLUMNS)


def clean_paths(paths: pd.Series) -> pd.Series:
    return paths.map(lambda path: posixpath.normpath(from_text(path).replace("\\", "/")), na_action="ignore")


def read_manifest(path: Path) -> Manifest:
    if path.is_dir() and (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    manifest = Manifest(read_table(path, ["image"], _is_number), path.parent, path)
    table = manifest.table
    if table.empty:
        raise OccawareError(f"{path}: has a header and no rows")
    if table["image"].isna().any():
        raise manifest.error(table["image"].isna(), "image is empty")
    table["image"] = clean_paths(table["image"])
    for name in (*manifest.aus, *table.columns.intersection(["sunglasses"])):
        if (wrong := table[name].notna() & ~table[name].isin([0, 1])).any():
            raise manifest.error(
                wrong,
                f"{name} is {table[name][wrong].iloc[0]:g}, where 1, 0 or an empty cell (unknown) is "
                "needed; intensities go in columns like AU01_intensity",
            )
    for name in filter(is_intensity, table.columns):
        _require_within(manifest, name, 0, MAX_INTENSITY)
        if (au := name.partition("_")[0]) not in table:
            raise OccawareError(f"{path}: has {name}, but no column {au} to say where that AU is present")
    for name in table.columns.intersection(HEAD_COLUMNS):
        _require_within(manifest, name, -180, 180)
    _require_whole(manifest, BOX, "box")
    _require_whole(manifest, _LANDMARKS_68, "landmarks")
    if BOX[0] in table and (flat := (table[BOX[2:]] <= 0).any(axis=1)).any():
        raise manifest.error(flat, "the box has no width or height")
    if "frame" in table and (wrong := (table["frame"] < 0) | (table["frame"] % 1 > 0)).any():
        raise manifest.error(wrong, "frame must be a whole number, from 0")
    return manifest


def _require_within(manifest: Manifest, name: str, low: int, high: int) -> None:
    values = manifest.table[name]
    if (wrong := (values < low) | (values > high)).any():
        problem = (
            f"{name} is {values[wrong].iloc[0]:g}, where {low} to {high} or an empty cell (unknown) is needed"
        )
        raise manifest.error(wrong, problem)


def _require_whole(manifest: Manifest, columns: list[str], what: str) -> None:
    missing = [name for name in columns if name not in manifest.table]
    if missing and len(missing) < len(columns):
        raise OccawareError(f"{manifest.source}: has some {what} columns, but not {missing[0]}")
    if not missing:
        given = sum(manifest.table[name].notna().astype(np.int16) for name in columns)
        if (partial := pd.Series((given > 0) & (given < len(columns)))).any():
            raise manifest.error(partial, f"only part of the {what} is filled in")


def select_aus(manifest: Manifest, wanted: list[str] | None) -> list[str]:
    """The manifest's own AUs, or those asked for."""
    if wanted is None:
        return manifest.aus
    if missing := [name for name in wanted if name not in manifest.aus]:
        raise OccawareError(
            f"{manifest.source}: has no labels for {missing[0]}, only {', '.join(manifest.aus)}"
        )
    return wanted
