"""Finding a data set's files, whatever folders wrap them."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

import numpy as np

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError

IMAGE = r"\.(?:jpe?g|png|bmp)"


def fields_of(line: str) -> list[str]:
    """Split at white space, commas and semicolons, without quotes."""
    return re.sub('[,;"]', " ", line).split()


def _is_title(fields: list[str]) -> bool:
    """One word before numbers could be a damaged row, so that is no title."""
    first, *rest = (field[0] in "-.0123456789" for field in fields)
    return not first and not (rest and all(rest))


def _finite(rows: list[list[str]], columns: int) -> Array | None:
    try:
        values = np.array(rows, float).reshape(len(rows), columns)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


class Tree:
    """The files under a folder, as relative POSIX paths."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise OccawareError(f"{root}: is not a folder")
        self.root, self._paths = root, []
        for folder, subfolders, names in os.walk(root, followlinks=True):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
            self._paths += [prefix + name for name in sorted(names) if not name.startswith((".", "~$"))]

    def find(self, ending: str) -> Iterator[tuple[str, re.Match[str]]]:
        """The paths that end in this pattern, in any letter case."""
        pattern = re.compile(rf"(?:^|/){ending}$", re.IGNORECASE)
        return ((path, match) for path in self._paths if (match := pattern.search(path)))

    def require(self, ending: str, example: str) -> list[tuple[str, re.Match[str]]]:
        if not (found := list(self.find(ending))):
            raise OccawareError(f"{self.root}: holds no file like {example}")
        return found

    def words(self, path: str) -> list[list[str]]:
        """The fields of each non-empty line below any title."""
        lines = (self.root / path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
        rows = [fields for line in lines if (fields := fields_of(line))]
        return list(dropwhile(_is_title, rows)) or rows

    def numbers(self, path: str, columns: int, rows: list[list[str]] | None = None) -> Array:
        rows = self.words(path) if rows is None else rows
        if (values := _finite(rows, columns)) is None:
            line = " ".join(next(row for row in rows if _finite([row], columns) is None))[:60]
            raise OccawareError(
                f"{self.root / path}: every line needs {columns} numbers, but one is '{line}'"
            )
        return values

    def frames(self, path: str, values: Array) -> Array:
        if (wrong := values % 1 > 0).any():
            raise OccawareError(f"{self.root / path}: the frame {values[wrong][0]:g} is not a whole number")
        return values.astype(int)
