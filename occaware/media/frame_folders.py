"""Numbered pictures that are the frames of one video."""

import re
from collections import Counter
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from occaware.core.errors import MediaError
from occaware.media.folders import natural_order
from occaware.media.images import read_image
from occaware.media.video import Frame, Wanted
from occaware.media.video_clock import Bookmark

_NUMBER = re.compile(r"[0-9]+")


@dataclass(frozen=True, eq=False)
class FrameFolder:
    path: Path  # the folder; with several series in it, the series' name with # for the number
    files: tuple[Path, ...]

    def numbers(self) -> list[int]:
        """From 0. Where the names count in ones, a missing frame keeps its number."""
        named = [int(_NUMBER.findall(file.stem)[-1]) for file in self.files]
        steps = np.diff(np.array(named, float))
        if len(steps) and steps.min() > 0 and np.mean(steps == 1) >= 0.5:
            return [number - named[0] for number in named]
        return list(range(len(named)))

    def frames(self, rate: float, wanted: Wanted, after: Bookmark | None = None) -> Generator[Frame]:
        """Unreadable files raise after the last frame."""
        # A bookmark's `damage` holds the positions of those files.
        broken = tuple(after.damage) if after else ()
        for position, (number, file) in enumerate(zip(self.numbers(), self.files, strict=True)):
            if (after is None or number > after.number) and wanted(number, seconds := number / rate):
                try:
                    yield Frame(number, seconds, read_image(file), Bookmark(number, seconds, damage=broken))
                except MediaError:
                    broken += ((position, position),)
        if broken:
            names = ", ".join(self.files[int(position)].name for position, _ in broken[:5])
            raise MediaError(f"{self.path}: {len(broken)} of its frames cannot be read: {names}")


def frame_folders(files: Iterable[Path]) -> list[FrameFolder]:
    """Each series of files in one folder whose names differ only in their numbers."""
    series: dict[Path, list[Path]] = {}
    for file in sorted(files, key=natural_order):
        if _NUMBER.search(file.stem):
            series.setdefault(file.with_name(_NUMBER.sub("#", file.stem) + file.suffix.lower()), []).append(
                file
            )
    series = dict(part for pattern, some in series.items() for part in _split(pattern, some))
    in_folder = Counter(pattern.parent for pattern in series)
    return [
        FrameFolder(pattern.parent if in_folder[pattern.parent] == 1 else pattern, tuple(some))
        for pattern, some in series.items()
    ]


def _split(pattern: Path, files: list[Path]) -> list[tuple[Path, list[Path]]]:
    """cam1_001 and cam2_001 begin two series, but 12-00-01_000 and 12-00-02_040 are times in one."""
    parts: dict[Path, list[Path]] = {}
    firsts = set()
    for file in files:
        *_, last = _NUMBER.finditer(file.stem)
        name = file.with_name(f"{file.stem[: last.start()]}#{file.stem[last.end() :]}{pattern.suffix}")
        if name not in parts:
            firsts.add(int(last[0]))
        parts.setdefault(name, []).append(file)
    count_anew = len(firsts) == 1 and max(firsts) <= 1 and pattern.name.count("#") <= 3
    return list(parts.items()) if count_anew and len(parts) < len(files) else [(pattern, files)]
