"""What a user passes in, as named sources of frames."""

import os
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np

from occaware.core.arrays import Array
from occaware.core.errors import MediaError, OccawareError
from occaware.media.images import IMAGE_SUFFIXES, check_size, list_files, read_image
from occaware.media.video import VIDEO_SUFFIXES, Frame, at_rate, is_video, read_video

Input = str | os.PathLike[str] | Array
Source = Path | Array
OVERLAY_MARK = ".overlay"
_BATCH_BYTES = 30_000_000
RUN_FRAMES, RUN_SECONDS = 4, 0.15


def list_sources(inputs: Iterable[Input]) -> list[Source]:
    """Folders are searched in depth, leaving out the overlays of an earlier run."""
    sources: list[Source] = []
    for item in inputs:
        if isinstance(item, np.ndarray):
            sources.append(as_rgb(item))
        elif not isinstance(item, str | os.PathLike):
            raise OccawareError(f"an input must be a path or an RGB array, not {type(item).__name__}")
        elif (path := Path(item).expanduser()).is_dir():
            files = [
                f
                for f in list_files(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
                if not f.stem.endswith(OVERLAY_MARK)
            ]
            if not files:
                raise OccawareError(f"{path}: holds no image or video")
            sources += files
        else:
            sources.append(path)
    # A file that is named twice, or by itself and through its folder, counts once.
    return list({s if isinstance(s, Path) else i: s for i, s in enumerate(sources)}.values())


def as_rgb(array: Array) -> Array:
    image = np.atleast_3d(array)
    if (
        array.ndim not in (2, 3)
        or image.shape[2] not in (1, 3, 4)
        or not array.size
        or array.dtype not in (np.uint8, np.uint16)
    ):
        raise OccawareError(
            f"an image must be (height, width[, 3 or 4]) of uint8 or uint16, "
            f"not {array.shape} of {array.dtype}"
        )
    check_size("array", image.shape[1], image.shape[0])
    image = image.repeat(3, 2) if image.shape[2] == 1 else image[..., :3]
    return np.ascontiguousarray(image >> 8 if image.dtype == np.uint16 else image, np.uint8)


def name_of(source: Source) -> str:
    return os.fsencode(source).decode(errors="backslashreplace") if isinstance(source, Path) else "array"


def is_still(source: Source) -> bool:
    return not (isinstance(source, Path) and is_video(source))


def photo_batches(
    sources: Iterable[Source], problems: list[MediaError]
) -> Generator[list[tuple[Source, Frame]], None, None]:
    """Photos, as many at a time as memory allows. An unreadable one adds to `problems`."""
    batch: list[tuple[Source, Frame]] = []
    for source in sources:
        try:
            batch.append((source, Frame(0, 0.0, read_image(source) if isinstance(source, Path) else source)))
        except MediaError as error:
            problems.append(error)
        if sum(frame.image.size for _, frame in batch) > _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def frame_runs(path: Path, fps: float | None) -> Generator[list[Frame], None, None]:
    """A video's frames, in runs that span only a moment."""
    run: list[Frame] = []
    problem = None
    try:
        for frame in read_video(path, at_rate(fps)):
            if run and (len(run) == RUN_FRAMES or not 0 <= frame.seconds - run[0].seconds < RUN_SECONDS):
                yield run
                run = []
            run.append(frame)
    except MediaError as error:
        problem = error
    if run:
        yield run
    if problem:
        raise problem
