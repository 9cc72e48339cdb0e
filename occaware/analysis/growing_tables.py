"""A table that grows in steps, and can be read whenever its writer is killed."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from occaware.analysis.data_frames import stable_types
from occaware.media.arrow import text_column
from occaware.media.formulas import as_text

_ROW_GROUP = 20_000
_READ_BYTES = 1 << 20


class Extent(NamedTuple):
    """How far a table has been written. A step that starts from here drops whatever lies beyond."""

    rows: int = 0
    steps: int = 0
    size: int = 0  # bytes
    checksum: int = 0

    def grown(self, rows: int, data: pa.Buffer) -> Extent:
        return Extent(
            self.rows + rows, self.steps + 1, self.size + len(data), zlib.crc32(data, self.checksum)
        )


class GrowingCsv:
    def __init__(self, path: Path) -> None:
        self.path = path

    def holds(self, extent: Extent) -> bool:
        return _has_checksum([self.path], extent)

    def append(self, extent: Extent, table: pa.Table) -> Extent:
        if "input" in table.column_names:
            names = text_column([as_text(name) for name in table["input"].to_pylist()])
            table = table.set_column(table.column_names.index("input"), "input", names)
        text = pa.BufferOutputStream()
        csv.write_csv(table, text, csv.WriteOptions(include_header=not extent.steps))
        data = text.getvalue()
        try:
            _write_at(self.path, extent.size, data)
        except OSError:  # a full disk must not leave half a row
            with suppress(OSError):
                os.truncate(self.path, extent.size) if extent.steps else self.remove()
            raise
        return extent.grown(len(table), data)

    def whole(self, extent: Extent) -> Path:
        os.truncate(self.path, extent.size)
        return self.path

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


class GrowingParquet:
    """A folder with a file per step, since a Parquet file cannot be read until it is closed.

    Readers take such a folder for one table, and pass over names that start with an underscore.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._next = path, path / "_next"

    def _parts(self, steps: int) -> list[Path]:
        return [self.path / f"part-{step:06d}.parquet" for step in range(steps)]

    def holds(self, extent: Extent) -> bool:
        return _has_checksum(self._parts(extent.steps), extent)

    def append(self, extent: Extent, table: pa.Table) -> Extent:
        from pyarrow import parquet

        packed = pa.BufferOutputStream()
        parquet.write_table(stable_types(table), packed)
        data, parts = packed.getvalue(), self._parts(extent.steps + 1)
        self.path.mkdir(exist_ok=True)
        for stale in set(self.path.glob("part-*.parquet")) - set(parts[:-1]):
            stale.unlink()
        try:
            _write_at(self._next, 0, data)
        except OSError:
            self._next.unlink(missing_ok=True) if extent.steps else self.remove()
            raise
        self._next.replace(parts[-1])
        return extent.grown(len(table), data)

    def whole(self, extent: Extent) -> Path:
        from pyarrow import parquet

        first, *others = self._parts(extent.steps)
        if not others:
            return first
        waiting = [_read_part(first)]
        with self._next.open("wb") as file:
            with parquet.ParquetWriter(file, waiting[0].schema) as writer:
                for part in others:
                    if sum(map(len, waiting)) >= _ROW_GROUP:
                        writer.write_table(pa.concat_tables(waiting))
                        waiting = []
                    waiting.append(_read_part(part))
                writer.write_table(pa.concat_tables(waiting))
            file.flush()
            os.fsync(file.fileno())
        return self._next

    def remove(self) -> None:
        for part in [self._next, *self.path.glob("part-*.parquet")]:
            part.unlink(missing_ok=True)
        with suppress(OSError):  # somebody's own files stay
            self.path.rmdir()


def _read_part(path: Path) -> pa.Table:
    from pyarrow import parquet

    return parquet.ParquetFile(pa.BufferReader(path.read_bytes())).read()


def _write_at(path: Path, size: int, data: pa.Buffer) -> None:
    with path.open("ab") as file:
        file.truncate(size)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _has_checksum(files: list[Path], extent: Extent) -> bool:
    checksum, left = 0, extent.size
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            while data := file.read(min(left, _READ_BYTES)):
                checksum, left = zlib.crc32(data, checksum), left - len(data)
    return not left and checksum == extent.checksum
