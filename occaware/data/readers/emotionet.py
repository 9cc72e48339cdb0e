"""EmotioNet: the machine-labelled text lists, and the workbook coded by people. 999 is unknown."""

from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.errors import OccawareError
from occaware.core.facs import au_name
from occaware.data.manifest import Manifest
from occaware.data.readers.tree import IMAGE, Tree, fields_of
from occaware.data.splits import lottery, split_by_person
from occaware.media.tables import read_table

ALL_AUS = [f"AU{number:02d}" for number in range(1, 61)]
_VALUES = {0.0: 0.0, 1.0: 1.0, 999.0: np.nan}
_QUOTES = "'\" "


def read_emotionet(source: Path, aus: list[str] | None) -> Manifest:
    """`source` is the download's folder, or one label file in it. None reads every labelled AU."""
    root = source if source.is_dir() else source.parent
    tree, wanted = Tree(root), [au for au in aus or ALL_AUS if au in ALL_AUS]
    if source.is_dir():
        lists = [root / path for path, _ in tree.find(r"datafile_\d+\.txt")]
        sheets = [root / path for path, _ in tree.find(r"[^/]*(?:emotionet|facs)[^/]*\.(?:xlsx|csv)")]
    else:
        lists, sheets = ([source], []) if source.suffix.lower() == ".txt" else ([], [source])
    if not lists and not sheets:
        raise OccawareError(
            f"{root}: holds neither dataFile_1000.txt ... nor EmotioNet_FACS_aws_2020_24600.xlsx"
        )
    unreadable: list[tuple[str, str]] = []
    machine = _each_image_once([_read_list(path, wanted, unreadable) for path in lists], wanted, unreadable)
    coded = _each_image_once([_read_sheet(path, wanted) for path in sheets], wanted, unreadable)
    if len(machine) and len(coded):
        coded["split"] = np.where(lottery(coded["name"]) < 0.5, "val", "test")
        shared = machine["name"].isin(coded["name"]) | machine["original"].isin(coded["original"].dropna())
        table = pd.concat([machine[~shared].assign(split="train"), coded], ignore_index=True)
    elif len(table := machine if len(machine) else coded):
        table["split"] = split_by_person(table["name"], ("test", "val"))
    else:
        raise OccawareError(f"{source}: no line has two URLs and 60 AU values, separated by tabs")
    images = {match[1]: path for path, match in tree.find(f"([^/]+{IMAGE})")}
    table["image"] = [images.get(name, name) for name in table["name"].tolist()]
    labelled = [au for au in wanted if aus or table[au].notna().any()]
    return Manifest(table[["image", "split", *labelled]], root, source, tuple(unreadable))


def _table(urls: pd.Series, originals: pd.Series, labels: pd.DataFrame) -> pd.DataFrame:
    names = urls.str.strip(_QUOTES).str.replace(r"^.*/", "", regex=True)
    original = originals.str.strip(_QUOTES)
    return labels.assign(name=names, original=original.where(original.str.contains("/"))).dropna(
        subset="name"
    )


def _read_list(path: Path, aus: list[str], unreadable: list[tuple[str, str]]) -> pd.DataFrame:
    columns = [ALL_AUS.index(au) for au in aus]
    urls, originals, codes = [], [], []
    patterns: dict[str, int] = {}  # few rows differ in their labels, so each pattern is parsed once
    values: list[list[float]] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                url, original, labels = line.split("\t", 2)
                if labels not in patterns:
                    row = [_VALUES[float(cell)] for cell, _ in zip(fields_of(labels), ALL_AUS, strict=True)]
                    patterns[labels] = len(values)
                    values.append([row[column] for column in columns])
            except ValueError, KeyError:
                unreadable.append((f"{path.name}:{number}", "malformed line"))
                continue
            urls.append(url)
            originals.append(original)
            codes.append(patterns[labels])
    table = pd.DataFrame(np.array(values, np.float32).reshape(-1, len(aus))[codes], columns=aus)
    return _table(pd.Series(urls, dtype="str"), pd.Series(originals, dtype="str"), table)


def _read_sheet(path: Path, aus: list[str]) -> pd.DataFrame:
    sheet = read_table(path, ["url"], lambda name: au_name(name) is not None)
    labels = sheet.reindex(columns=aus).replace(999, np.nan).astype("float32")
    if (wrong := (labels.notna() & ~labels.isin([0, 1])).any(axis=1)).any():
        raise OccawareError(f"{path}, line {wrong.idxmax()}: an AU is not 0, 1 or 999")
    return _table(sheet["url"], sheet.get("url_orig", sheet["url"]), labels)


def _each_image_once(
    tables: list[pd.DataFrame], aus: list[str], unreadable: list[tuple[str, str]]
) -> pd.DataFrame:
    """Repeats that agree count once, as a workbook and its CSV copy do; the others are left out."""
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    repeats = table[table["name"].duplicated(keep=False)].drop_duplicates(["name", *aus])["name"]
    conflicts = repeats[repeats.duplicated()].unique()
    unreadable += [(name, "listed twice with different labels") for name in conflicts]
    return table[~table["name"].isin(conflicts)].drop_duplicates("name", ignore_index=True)
