"""Whom a model saw, as hashes of people's names and of their pictures."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.data.splits import people_of
from occaware.media.progress import track

_SAMPLE = 4096  # bytes from the middle of a file, which with its size tell it from any other
_UNREADABLE = 0


def _hashes(values: Iterable[bytes]) -> Array:
    digests = b"".join(hashlib.blake2b(value, digest_size=8).digest() for value in values)
    return np.frombuffer(digests, "<i8").copy()


def name_hashes(names: Iterable[str], kind: str = "subject") -> Array:
    return _hashes(f"{kind}:{name.casefold()}".encode(errors="replace") for name in names)


def _picture_hash(path: str) -> int:
    """By content, so that a moved or renamed copy is recognised."""
    try:
        with open(path, "rb", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, (size - _SAMPLE) // 2))
            return int(_hashes([b"%d:" % size + file.read(_SAMPLE)])[0])
    except OSError, ValueError:
        return _UNREADABLE


@dataclass(frozen=True, eq=False)
class Traces:
    """Per row of a manifest, the hashes that it is recognised by."""

    people: pd.Series
    named: Array  # whether the row has a subject; if not, its person is its image's path
    as_subject: Array
    as_image: Array
    pictures: Array

    @classmethod
    def of(cls, table: pd.DataFrame, root: Path) -> Traces:
        people = people_of(table)
        (person, names), (image, files) = pd.factorize(people), pd.factorize(table["image"])
        pictures = [_picture_hash(os.path.join(root, name)) for name in track(files, "Hashing pictures")]
        return cls(
            people,
            table.reindex(columns=["subject"])["subject"].notna().to_numpy(),
            name_hashes(names)[person],
            name_hashes(names, "image")[person],
            np.array(pictures, np.int64)[image],
        )

    def record(self, rows: Array) -> Array:
        names = np.where(self.named, self.as_subject, self.as_image)
        return np.setdiff1d(np.concatenate([names[rows], self.pictures[rows]]), [_UNREADABLE])

    def found_in(self, record: Array) -> Array:
        """Per row, whether its person is in a record, by name or by any picture.

        Two sets may both have an `images/1.jpg`, so paths do not match each other. They do match a
        subject, as which `occlude` and `reenact` write them.
        """
        found = np.isin(self.as_subject, record) | np.isin(self.pictures, record)
        found |= self.named & np.isin(self.as_image, record)
        return self.people.isin(self.people[found]).to_numpy()


@dataclass(frozen=True, eq=False)
class Seen:
    trained: Array
    tuned: Array  # validation people, who chose the epoch and the thresholds

    @classmethod
    def of(cls, traces: Traces, splits: pd.Series) -> Seen:
        return cls(*(traces.record((splits == name).to_numpy()) for name in ("train", "val")))

    def joined(self, other: Seen | None) -> Seen:
        if other is None:
            return self
        return Seen(np.union1d(self.trained, other.trained), np.union1d(self.tuned, other.tuned))
