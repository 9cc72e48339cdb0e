"""Prepared faces on disk: shards of fixed-size records, read one face at a time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.alignment import CHIP_SIZE
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.landmarks import COUNT
from occaware.core.targets import HEAD_COLUMNS, Targets, intensity_column, is_intensity
from occaware.data.splits import people_of
from occaware.media.storage import digest

STORE_VERSION = 1
RECORD = np.dtype(
    [
        ("chip", "u1", (CHIP_SIZE, CHIP_SIZE, 3)),
        ("landmarks", "<f4", (COUNT, 2)),  # chip units
        ("labelled", "<f4", (COUNT,)),  # 1 where the data set gave the point, 0 where we found it
        ("visible", "<f4", (COUNT,)),  # 1, 0, or NaN for unknown
        ("pose", "<c8", (2,)),  # the chip's `Alignment`, by its coefficients
    ]
)


def targets_of(table: pd.DataFrame, aus: list[str]) -> Targets:
    """A column that the table lacks is unknown."""
    groups = (aus, [intensity_column(au) for au in aus], HEAD_COLUMNS)
    return Targets(*(table.reindex(columns=names).to_numpy(np.float32) for names in groups))


@dataclass(frozen=True)
class FaceSet:
    table: pd.DataFrame  # the manifest's kept rows, without geometry
    aus: list[str]
    ids: Array  # per row: fixed by the face's name, not by its place in the manifest
    places: Array  # per row: shard and slot
    shards: list[Path]
    root: Path
    skipped: pd.DataFrame  # line, image, reason
    skipped_file: Path
    targets: Targets  # per row: what training aims at
    picture_sizes: Array  # per row: width and height of the picture that its chip was cut from

    def rows(self, split: str) -> Array:
        rows = np.flatnonzero((self.table["split"] == split).to_numpy() | (split == "all"))
        if not len(rows):
            raise OccawareError(
                f"the data set has no usable face in its {split} split; it needs at least three people"
            )
        return rows

    def fingerprint(self, outputs: Collection[str] = ()) -> str:
        """Changes with any picture, label or split; with intensities and angles only for these `outputs`."""
        optional = [name for name in self.table.columns if is_intensity(name) or name in HEAD_COLUMNS]
        rows = pd.util.hash_pandas_object(self.table.drop(columns=optional), index=False).to_numpy()
        arrays = [rows, self.targets.aus]
        if "intensities" in outputs:
            arrays += [self.targets.intensities, targets_of(self.table, self.aus).intensities]
        if "head_pose" in outputs:
            arrays.append(self.targets.head_pose)
        return digest([shard.name for shard in self.shards], *(array.tobytes() for array in arrays))

    def labels(self, rows: Array, aus: Sequence[str]) -> Array:
        return self.table[list(aus)].iloc[rows].to_numpy(np.float32)

    def read(self, rows: Array) -> Array:
        # Plain reads: the pages of a memory map would count as this process's memory.
        records = np.empty(len(rows), RECORD)
        buffers = records.view(np.uint8).reshape(len(rows), -1)
        for buffer, (shard, slot) in zip(buffers, self.places[rows].tolist(), strict=True):
            with self.shards[shard].open("rb", buffering=0) as file:
                file.seek(slot * RECORD.itemsize)
                file.readinto(buffer)
        return records

    def with_aus(self, aus: Sequence[str]) -> FaceSet:
        """With these AUs too, unknown where the data set lacks them."""
        new = [au for au in aus if au not in self.aus]
        unknown = np.full((len(self.table), len(new)), np.nan, np.float32)
        targets = replace(
            self.targets,
            aus=np.hstack([self.targets.aus, unknown]),
            intensities=np.hstack([self.targets.intensities, unknown]),
        )
        return replace(
            self, table=self.table.assign(**dict.fromkeys(new, np.nan)), aus=self.aus + new, targets=targets
        )

    def with_training_faces(self, other: FaceSet) -> FaceSet:
        """Those of `other`, but for people who are tested here."""
        rows, tested = other.rows("train"), people_of(self.table)[self.table["split"] == "test"]
        rows = rows[~people_of(other.table).iloc[rows].isin(tested).to_numpy()]
        return replace(
            self,
            table=pd.concat([self.table, other.table.iloc[rows]], ignore_index=True)[self.table.columns],
            ids=np.concatenate([self.ids, other.ids[rows]]),
            places=np.concatenate([self.places, other.places[rows] + (len(self.shards), 0)]),
            shards=self.shards + other.shards,
            targets=Targets.concatenate([self.targets, targets_of(other.table.iloc[rows], self.aus)]),
            picture_sizes=np.concatenate([self.picture_sizes, other.picture_sizes[rows]]),
        )
