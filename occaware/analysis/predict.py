"""Analysing files, and writing the table as it grows."""

import os
import re
import sys
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
from tqdm import tqdm

from occaware.analysis.analyzer import Analyzer, Piece
from occaware.analysis.inputs import OVERLAY_MARK, list_sources
from occaware.analysis.overlay import is_overlay
from occaware.analysis.table_files import TableWriter
from occaware.core.errors import MediaError, OccawareError
from occaware.media.images import IMAGE_SUFFIXES
from occaware.media.storage import refuse_overwriting
from occaware.media.video import VIDEO_SUFFIXES, is_video

_OVERLAY_VIDEO = (".mp4", ".mkv", ".mov")


@dataclass(frozen=True)
class Prediction:
    inputs: list[Path]
    output: Path
    checkpoint: str | None
    detector: str
    fps: float | None
    landmarks: bool
    format: str
    overlay: Path | Literal[True] | None
    states: Path | None
    workers: int | None
    shard: str | None
    device: str


# From a job, its share of the files and their overlays' paths, to the pieces of its table.
Analysis = Callable[[Prediction, list[Path], dict[Path, Path]], Generator[Piece, None, None]]


def read_action_units(
    job: Prediction, files: list[Path], overlays: dict[Path, Path]
) -> Generator[Piece, None, None]:
    analyzer = Analyzer(
        job.checkpoint, job.detector, job.fps, job.landmarks, job.states, job.workers, job.device
    )
    return analyzer.stream(list(files), overlays)


def predict(job: Prediction, analysis: Analysis = read_action_units) -> int:
    """Returns the exit code: 0, or 1 if an input could not be read to its end."""
    writer = TableWriter(job.output)
    every = [source for source in list_sources(job.inputs) if isinstance(source, Path)]
    files = every[shard_of(job.shard)]
    overlays = _overlay_paths(job, every) if job.overlay else {}
    refuse_overwriting([job.output, *overlays.values()], [*every, *filter(None, [job.states])])
    problems, finished = 0, False
    pieces = analysis(job, files, overlays)
    try:
        with closing(writer), closing(pieces), tqdm(unit=" rows", leave=False, delay=1) as progress:
            for piece in pieces:
                if isinstance(piece, MediaError):
                    problems += 1
                    progress.write(f"error: {piece}", sys.stderr)
                    continue
                writer.write(_formatted(piece, job.format, len(every) > 1))
                progress.update(len(piece))
        finished = not problems
    finally:
        if writer.rows and not finished:
            print(
                f"The table is incomplete: {job.output} keeps the {writer.rows:,} rows that were read.",
                file=sys.stderr,
            )
    if finished:
        print(f"Wrote {writer.rows:,} rows to {job.output}" if files else "This shard has no files.")
    return int(not finished)


def _formatted(table: pa.Table, name: str, several_inputs: bool) -> pa.Table:
    if name == "occaware":
        return table
    from occaware.analysis.formats import as_openface, as_py_feat  # slow to import

    return as_py_feat(table) if name == "py-feat" else as_openface(table, several_inputs)


def shard_of(text: str | None) -> slice:
    match = re.fullmatch(r"(\d+)/(\d+)", text or "0/1")
    if not match or int(match[1]) >= int(match[2]):
        raise OccawareError(f"--shard is {text}; give K/N, with K from 0 to N - 1")
    return slice(int(match[1]), None, int(match[2]))


def _overlay_paths(job: Prediction, files: list[Path]) -> dict[Path, Path]:
    target = (
        job.overlay if isinstance(job.overlay, Path) else job.output.with_name(f"{job.output.stem}_overlays")
    )
    if (suffix := target.suffix.lower()) in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        # In `--overlay a.jpg b.jpg`, the first may well be meant as an input.
        if target.exists() and not is_overlay(target):
            raise OccawareError(
                f"--overlay would overwrite {target}, which is not an overlay; put inputs before "
                "--overlay, or choose another name"
            )
        if len(files) > 1:
            raise OccawareError(
                f"--overlay {target} is one file, but there are {len(files)} inputs; give a folder"
            )
        if suffix not in (_OVERLAY_VIDEO if is_video(files[0]) else IMAGE_SUFFIXES):
            raise OccawareError(
                f"--overlay {target}: use {', '.join(_OVERLAY_VIDEO)} for a video, .jpg for a photo"
            )
        return {files[0]: target}
    whole = [Path(os.path.abspath(file)) for file in files]
    root = os.path.commonpath([file.parent for file in whole])
    return {
        file: target / f"{path.relative_to(root)}{OVERLAY_MARK}{'.mp4' if is_video(file) else '.jpg'}"
        for file, path in zip(files, whole, strict=True)
    }
