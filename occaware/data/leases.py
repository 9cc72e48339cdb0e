"""Which shards running jobs read, so that preparing an edited data set deletes only the others.

A process lists its shards in a `.reader-*.json`, and holds the lock beside it until it ends.
Callers must hold the store's own lock.
"""

import uuid
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from occaware.media.storage import read_json, write_json

_held: dict[Path, tuple[FileLock, set[str]]] = {}  # by store


def lease_shards(folder: Path, stems: Iterable[str]) -> None:
    if folder not in _held or not Path(_held[folder][0].lock_file).exists():  # the cache may be deleted
        lock = FileLock(folder / f".reader-{uuid.uuid4().hex}.lock", thread_local=False)
        lock.acquire()
        _held[folder] = lock, set()
    lock, leased = _held[folder]
    leased.update(stems)
    write_json(Path(lock.lock_file).with_suffix(".json"), sorted(leased))


def remove_unleased_shards(folder: Path) -> None:
    leased = set()
    for listing in folder.glob(".reader-*.json"):
        lock = listing.with_suffix(".lock")
        try:
            with FileLock(lock, blocking=False):
                listing.unlink()
            lock.unlink(missing_ok=True)
        except Timeout:
            leased.update(read_json(listing))
    for path in folder.glob("shard-*"):
        if path.stem not in leased:
            path.unlink()
