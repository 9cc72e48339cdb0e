"""Prepared faces on disk: shards of fixed-size records, read one face at a time."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.errors import OccawareError
from occaware.faces.chips import CHIP_SIZE
from occaware.faces.landmarks import COUNT
from occaware.facs import Array
from occaware.storage import digest

STORE_VERSION = 1
RECORD = np.dtype(
    [
        ("chip", "u1", (CHIP_SIZE, CHIP_SIZE, 3)),
        ("landmarks", "<f4", (COUNT, 2)),  # chip units
        ("labelled", "<f4", (COUNT,)),  # 1 where the data set gave the point, 0 where we found it
        ("visible", "<f4", (COUNT,)),  # 1, 0, or NaN for unknown
        ("pose", "<c8", (2,)),
    ]
)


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
    targets: Array  # per row and AU: what training aims at; NaN for unknown

    def rows(self, split: str) -> Array:
        rows = np.flatnonzero((self.table["split"] == split).to_numpy() | (split == "all"))
        if not len(rows):
            raise OccawareError(
                f"the data set has no usable face in its {split} split; it needs at least three people"
            )
        return rows

    def fingerprint(self) -> str:
        """Changes with any picture, label or split."""
        rows = pd.util.hash_pandas_object(self.table, index=False).to_numpy().tobytes()
        return digest([shard.name for shard in self.shards], rows, self.targets.tobytes())

    def labels(self, rows: Array, aus: list[str]) -> Array:
        return self.table[aus].iloc[rows].to_numpy(np.float32)

    def read(self, rows: Array) -> Array:
        # Plain reads: the pages of a memory map would count as this process's memory.
        records = np.empty(len(rows), RECORD)
        buffers = records.view(np.uint8).reshape(len(rows), -1)
        for buffer, (shard, slot) in zip(buffers, self.places[rows].tolist(), strict=True):
            with self.shards[shard].open("rb", buffering=0) as file:
                file.seek(slot * RECORD.itemsize)
                file.readinto(buffer)
        return records

    def with_training_faces(self, other: "FaceSet") -> "FaceSet":
        rows = other.rows("train")
        targets = pd.DataFrame(other.targets[rows], columns=other.aus).reindex(columns=self.aus)
        return replace(
            self,
            table=pd.concat([self.table, other.table.iloc[rows]], ignore_index=True)[self.table.columns],
            ids=np.concatenate([self.ids, other.ids[rows]]),
            places=np.concatenate([self.places, other.places[rows] + (len(self.shards), 0)]),
            shards=self.shards + other.shards,
            targets=np.concatenate([self.targets, targets.to_numpy(np.float32)]),
        )
