"""Listing the files of a folder, in the order that people number them."""

import os
import re
from collections import deque
from pathlib import Path


def natural_order(path: Path) -> list[tuple[int, str]]:
    """Sort key that puts frame 2 before frame 10."""
    pieces = re.split(r"([0-9]+)", str(path))
    return [(int(piece), "") if i % 2 else (0, piece) for i, piece in enumerate(pieces)]


def walk(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files at any depth, and what is hidden or cannot be listed. Each folder is visited once."""
    files, skipped, visited = [], [], set()
    waiting = deque([folder])
    while waiting:
        current = waiting.popleft()
        try:
            if (real := current.resolve()) in visited:
                continue
            visited.add(real)
            with os.scandir(current) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except PermissionError:
            skipped.append(current)
            continue
        for entry in entries:
            if entry.name.startswith("."):
                skipped.append(current / entry.name)
            elif not entry.is_symlink() and entry.is_dir():
                waiting.appendleft(current / entry.name)
            elif entry.is_symlink() and os.path.isdir(entry):
                waiting.append(current / entry.name)  # last, so that a folder goes by its own name
            else:
                files.append(current / entry.name)
    return sorted(files, key=natural_order), skipped


def list_files(folder: Path, suffixes: set[str], pattern: str = "**/*") -> list[Path]:
    """Files with these suffixes in any letter case, leaving out hidden files and folders."""
    if pattern == "**/*" and folder.is_dir():  # glob would not follow links
        return [path for path in walk(folder)[0] if path.suffix.lower() in suffixes]
    found = (
        path
        for path in folder.glob(pattern)
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.parts[len(folder.parts) :])
        and not path.is_dir()
    )
    return sorted(found, key=natural_order)
