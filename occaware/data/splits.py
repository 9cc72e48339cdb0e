"""Train, validation and test splits that share no person and no image."""

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.data.manifest import Manifest

SPLITS = ("train", "val", "test")
_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
_HELD_OUT_SHARE = 0.1
_FEW_PEOPLE = 1000


def stable_hash(names: pd.Series) -> Array:
    return pd.util.hash_array(names.to_numpy(object), categorize=False)


def people_of(table: pd.DataFrame) -> pd.Series:
    """A row with no subject counts as a person of its own image or video."""
    if "subject" not in table:
        return table["image"]
    return table["subject"].str.casefold().fillna(table["image"])


def lottery(people: pd.Series) -> Array:
    """Per row, its person's fixed place in [0, 1)."""
    hashes = stable_hash(people)
    unique, rank = np.unique(hashes, return_inverse=True)
    # Ranks give a small set exact shares; hashes keep a large set's people put as it grows.
    return np.asarray(rank / len(unique) if len(unique) < _FEW_PEOPLE else hashes / 2.0**64)


def split_by_person(people: pd.Series, held_out: tuple[str, ...]) -> Array:
    """A tenth of the people, and at least one, for each held-out split; `train` for the rest."""
    place, count = lottery(people), people.nunique()
    share = max(1, round(_HELD_OUT_SHARE * count)) / count if count < _FEW_PEOPLE else _HELD_OUT_SHARE
    names = np.array([*held_out, "train"])
    return np.asarray(names[np.minimum(place / share + 1e-9, len(held_out)).astype(int)])


def assign_splits(manifest: Manifest) -> pd.Series:
    """The manifest's own splits, checked. Any that it lacks are taken from its training people."""
    table, people = manifest.table, people_of(manifest.table)
    split = pd.Series("train", table.index)
    if "split" in table and table["split"].notna().any():
        split = table["split"].str.lower().replace(_SPELLINGS)
        if (wrong := ~split.isin(SPLITS)).any():
            value = table["split"].fillna("")[wrong].iloc[0]
            raise manifest.error(wrong, f"split is '{value}', not train, val or test")
    lacking = tuple(name for name in ("test", "val") if not (split == name).any())
    if lacking and (training := split == "train").any():
        split[training] = split_by_person(people[training], lacking)
    _require_disjoint(manifest, split, table["image"], "image")
    _require_disjoint(manifest, split, people, "subject")
    return split


def _require_disjoint(manifest: Manifest, split: pd.Series, names: pd.Series, what: str) -> None:
    pairs = pd.DataFrame({"name": names, "split": split}).drop_duplicates()
    if len(shared := pairs["name"][pairs["name"].duplicated()]):
        both = " and ".join(pairs["split"][pairs["name"] == shared.iloc[0]])
        raise OccawareError(f"{manifest.source}: {what} {shared.iloc[0]} is in both {both}")
