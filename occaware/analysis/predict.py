"""The `predict` command: analysing files into a table, and carrying on where it was stopped."""

import re
import sys
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import pyarrow as pa

import occaware
from occaware.analysis.analyzer import Analyzer
from occaware.analysis.exports import SHIPPED
from occaware.analysis.inputs import Reading, Source, files_of, list_sources, name_left_out, name_of, path_of
from occaware.analysis.job_output import JobOutput
from occaware.analysis.job_progress import JobProgress, outcome_in_words
from occaware.analysis.overlay import can_carry_on
from occaware.analysis.overlay_paths import overlay_paths
from occaware.analysis.pieces import Mark, Piece
from occaware.analysis.table_files import INCOMPLETE, incomplete_path
from occaware.analysis.table_settings import settings_path
from occaware.core.errors import OccawareError
from occaware.media.storage import (
    WEIGHTS,
    checkpoint_path,
    digest,
    file_stamp,
    refuse_overwriting,
    sole_writer,
    write_json,
)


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
    rotate: int = 0
    stream: int | None = None
    frame_rate: float | None = None

    @property
    def reading(self) -> Reading:
        return Reading(self.rotate, self.stream, self.frame_rate)


# From a job, its share of the sources, their overlays' paths and where to start, to the pieces of its table.
Analysis = Callable[[Prediction, list[Source], dict[Path, Path], Mark], Generator[Piece]]


def read_action_units(
    job: Prediction, sources: list[Source], overlays: dict[Path, Path], after: Mark
) -> Generator[Piece]:
    analyzer = Analyzer(
        job.checkpoint, job.detector, job.fps, job.landmarks, job.states, job.workers, job.device
    )
    return analyzer.stream(sources, overlays, job.reading, after)


def predict(
    job: Prediction, analysis: Analysis = read_action_units, every: list[Source] | None = None
) -> int:
    """Returns the exit code: 0, or 1 if an input could not be read whole. `every` replaces its inputs."""
    if job.output.suffix.lower() not in (".csv", ".parquet"):
        raise OccawareError(f"{job.output}: the output's name must end in .csv or .parquet")
    if job.output.stem.endswith(INCOMPLETE):
        raise OccawareError(
            f"{job.output}: that name is for the rows of a stopped job; choose another output"
        )
    every = listed(job.inputs, job.output, bool(job.reading.frame_rate)) if every is None else every
    sources = every[shard_of(job.shard)]
    overlays = overlay_paths(job.overlay, job.output, every, sources) if job.overlay else {}
    files = [file for source in every for file in files_of(source)]
    refuse_overwriting([job.output, *overlays.values()], [*files, *filter(None, [job.states])])
    if not sources:
        print("This shard has no files.")
        return 0
    stamps = [[file_stamp(file) or (0, 0) for file in files_of(source)] for source in sources]
    path = job.output.resolve() if job.output.is_symlink() else job.output
    with sole_writer(path):
        formatted = partial(_formatted, name=job.format, several_inputs=len(every) > 1)
        output = JobOutput(path, _identity(job, sources, stamps, len(every)), formatted)
        _carry_on(output, sources, overlays)
        pieces = analysis(job, sources, overlays, output.record.mark)
        sizes = [sum(size for size, _ in some) for some in stamps]
        with closing(pieces):
            backup = _write(output, pieces, JobProgress(sizes, output.record))
        if output.record.extent.rows and job.format == "occaware":
            write_json(settings_path(job.output), _settings(job))
    record = output.record
    if record.outcomes:
        print(outcome_in_words(record.outcomes))
    if not record.problems:
        print(f"Wrote {record.extent.rows:,} rows to {job.output}")
    elif record.extent.rows:
        _say(
            f"The table is incomplete: {len(record.problems):,} of {len(sources):,} inputs could not be read "
            f"whole. {job.output} keeps the {record.extent.rows:,} rows that were read."
            + (f" The earlier table is now {backup}" if backup else "")
        )
    return int(bool(record.problems))


def listed(inputs: list[Path], output: Path, as_frames: bool = False) -> list[Source]:
    """Names what it leaves out of a folder, apart from the output's own files."""
    left_out: list[Path] = []
    sources = list_sources(inputs, as_frames, left_out)
    own = (f".{output.name}.", output.name, incomplete_path(output).name)
    if left_out := [file for file in left_out if not any(part.startswith(own) for part in file.parts[-2:])]:
        _say(name_left_out(left_out))
    return sources


def _settings(job: Prediction) -> dict[str, object]:
    """By name, not by path: a report that shows them may be handed on."""
    return {
        "version": occaware.__version__,
        "model": Path(job.checkpoint or SHIPPED).name,
        "detector": job.detector,
        "fps": job.fps,
        "states": job.states.name if job.states else "shipped",
    }


def _identity(job: Prediction, sources: list[Source], stamps: object, total: int) -> str:
    settings = {key: str(value) for key, value in asdict(job).items()}
    for key in ("inputs", "output", "workers", "device"):  # these change no row, or only its last decimal
        del settings[key]
    used = [*sorted(WEIGHTS.iterdir()), job.states, job.checkpoint and checkpoint_path(job.checkpoint)]
    used_stamps = [file_stamp(file) for file in used if file]
    return digest(occaware.__version__, settings, used_stamps, list(map(name_of, sources)), stamps, total > 1)


def _carry_on(output: JobOutput, sources: list[Source], overlays: dict[Path, Path]) -> None:
    record = output.stopped_record()
    if record and (video := record.mark.video) and video.overlay_size:
        path = path_of(sources[record.mark.done])
        record = record if path and can_carry_on(overlays[path], video.overlay_size) else None
    if record:
        output.record = record
        _say(f"Carrying on after the {record.extent.rows:,} rows in {output.incomplete}")
    elif output.incomplete.exists():
        _say(f"Starting afresh: {output.incomplete} is of other inputs, settings or weights, or was edited.")


def _write(output: JobOutput, pieces: Generator[Piece], progress: JobProgress) -> Path | None:
    try:
        with closing(progress):
            for piece in pieces:
                output.add(piece)
                progress.show(piece)
        return output.finish()
    except BaseException:
        with suppress(OSError):  # on a full disk, the rows saved before still stand
            output.save()
        if (rows := output.record.extent.rows) and output.incomplete.exists():
            _say(
                f"The table is incomplete: {output.incomplete} holds the {rows:,} rows so far. "
                "Run the same command to carry on."
            )
        raise


def _say(text: str) -> None:
    with suppress(OSError):  # after a hang-up, there is no terminal
        print(text, file=sys.stderr)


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
