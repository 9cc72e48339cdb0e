"""Aligning a manifest's faces once, into shards that are named by what they hold.

A shard is finished when its `.json` exists, so a killed run carries on, and a changed image, model or
setting rebuilds only the shards that it touches.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock

from occaware.core.alignment import CHIP_CENTRE, CHIP_SIZE, CHIP_SPAN
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.data.aligning import Aligner, picture_sizes, still_shown
from occaware.data.leases import lease_shards, remove_unleased_shards
from occaware.data.manifest import Manifest, is_geometry
from occaware.data.splits import assign_splits, stable_hash
from occaware.data.store import RECORD, STORE_VERSION, FaceSet, targets_of
from occaware.media.progress import map_on_all_cores
from occaware.media.storage import (
    atomic_path,
    cache_folder,
    digest,
    file_stamp,
    read_json,
    remove_partial_files,
    write_json,
)
from occaware.media.tables import write_csv
from occaware.media.video import is_video

_SHARD_ROWS = 256
_CHIP = {"chip_size": CHIP_SIZE, "chip_span": CHIP_SPAN, "chip_centre": CHIP_CENTRE}  # part of a store's name


class _Shard(NamedTuple):
    path: Path
    failures: dict[int, str]  # by slot: why it holds no face
    picture_sizes: Array


def prepare(manifest: Manifest, aus: list[str], detector: str, variant: object = None) -> FaceSet:
    """`variant` keeps apart the stores of different selections from one source."""
    table, split = manifest.table, assign_splits(manifest)
    settings = (STORE_VERSION, _CHIP, detector)
    folder = cache_folder("prepared", digest(str(manifest.source.resolve()), variant, settings))
    groups, aligner = row_groups(manifest), Aligner(detector)
    shaping = [c for c in table.columns if is_geometry(c) or c in ("image", "frame", "sunglasses")]

    def build(rows: Array) -> _Shard:
        return _ensure_shard(folder, manifest.root, table.iloc[rows][shaping], aligner)

    with FileLock(folder / ".lock"):
        remove_partial_files(folder)
        built = map_on_all_cores(build, groups, "Preparing faces")
        places, reasons = np.zeros((len(table), 2), np.int32), np.full(len(table), "", object)
        sizes = np.zeros((len(table), 2), np.int32)
        for number, (rows, shard) in enumerate(zip(groups, built, strict=True)):
            places[rows, 0], places[rows, 1] = number, np.arange(len(rows))
            reasons[rows[list(shard.failures)]] = list(shard.failures.values())
            sizes[rows] = shard.picture_sizes
        skipped = _report_skipped(manifest, reasons, folder / "skipped.csv")
        lease_shards(folder, (shard.path.stem for shard in built))
        remove_unleased_shards(folder)
    kept = reasons == ""
    names = (
        table["image"] + "#" + table["frame"].astype(str).fillna("") if "frame" in table else table["image"]
    )
    faces = (
        table[[c for c in table.columns if not is_geometry(c)]]
        .assign(split=split)[kept]
        .reset_index(drop=True)
    )
    shards = [shard.path for shard in built]
    return FaceSet(
        faces,
        aus,
        stable_hash(names)[kept],
        places[kept],
        shards,
        manifest.root,
        skipped,
        folder / "skipped.csv",
        targets_of(faces, aus),
        sizes[kept],
    )


def row_groups(manifest: Manifest) -> list[Array]:
    """Stills in runs, and each video by itself so that it is decoded once."""
    table = manifest.table
    codes, names = pd.factorize(table["image"])
    video = np.array([is_video(os.path.join(manifest.root, name)) for name in names])[codes]
    if (unnumbered := table.reindex(columns=["frame"])["frame"].isna() & video).any():
        raise manifest.error(unnumbered, "image is a video, so the row needs a frame number")
    stills, frames = np.flatnonzero(~video), np.flatnonzero(video)
    by_video = pd.Series(frames).groupby(codes[frames]).indices.values()
    return [stills[i : i + _SHARD_ROWS] for i in range(0, len(stills), _SHARD_ROWS)] + [
        frames[rows] for rows in by_video
    ]


def _ensure_shard(folder: Path, root: Path, rows: pd.DataFrame, aligner: Aligner) -> _Shard:
    stamps = [file_stamp(os.path.join(root, name)) for name in rows["image"].unique()]
    numbers = rows.drop(columns="image").to_numpy(np.float32).tobytes()
    name = digest(list(rows.columns), rows["image"].tolist(), numbers, stamps, *aligner.weights_for(rows))
    shard, size = folder / f"shard-{name}.faces", len(rows) * RECORD.itemsize
    failures = _read_failures(index := shard.with_suffix(".json"), len(rows))
    sizes = _read_sizes(beside := shard.with_suffix(".sizes"), len(rows))
    if (
        failures is None
        or not (shard.exists() and shard.stat().st_size == size)
        # Releases that wrote no sizes also read some files, such as those with non-square pixels, wrongly.
        or (sizes is None and not still_shown(root, rows, shard, _usable(len(rows), failures)))
    ):
        failures, sizes = _write_shard(shard, root, rows, aligner), None
        write_json(index, failures)
    if sizes is None:
        sizes = picture_sizes(root, rows, _usable(len(rows), failures))
        write_json(beside, sizes.tolist())
    return _Shard(shard, failures, sizes)


def _usable(slots: int, failures: dict[int, str]) -> Array:
    return ~np.isin(np.arange(slots), list(failures))


def _write_shard(shard: Path, root: Path, rows: pd.DataFrame, aligner: Aligner) -> dict[int, str]:
    failures = {}
    with atomic_path(shard) as partial, partial.open("wb") as file:
        file.truncate(len(rows) * RECORD.itemsize)
        for slot, record in aligner.records(root, rows):
            if isinstance(record, str):
                failures[slot] = record
            else:
                file.seek(slot * RECORD.itemsize)
                file.write(record.tobytes())
    return failures


def _read_failures(path: Path, slots: int) -> dict[int, str] | None:
    """None if the file is missing or damaged."""
    try:
        failures = {int(slot): str(reason) for slot, reason in read_json(path).items()}
    except FileNotFoundError, ValueError, AttributeError:
        return None
    return failures if all(0 <= slot < slots for slot in failures) else None


def _read_sizes(path: Path, slots: int) -> Array | None:
    try:
        return np.array(read_json(path), np.int32).reshape(slots, 2)
    except FileNotFoundError, ValueError, TypeError:
        return None


def _report_skipped(manifest: Manifest, reasons: Array, path: Path) -> pd.DataFrame:
    failed = manifest.table[reasons != ""]
    rows = [*zip(failed.index, failed["image"], reasons[reasons != ""], strict=True)]
    rows += [(None, where, why) for where, why in manifest.unreadable]
    skipped = pd.DataFrame(rows, columns=["line", "image", "reason"]).astype({"line": "Int64"})
    write_csv(path, skipped)
    total = len(reasons) + len(manifest.unreadable)
    if len(skipped) > total / 2:
        example = skipped[skipped["reason"] == skipped["reason"].mode()[0]].iloc[0]
        raise OccawareError(
            f"{manifest.source}: {len(skipped)} of {total} rows are unusable, most often as with "
            f"{example['image']}: {example['reason']}. All are listed in {path}"
        )
    return skipped
