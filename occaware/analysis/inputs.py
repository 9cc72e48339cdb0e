"""What a user passes in, as named sources of frames."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image

from occaware.core.arrays import Array
from occaware.core.errors import MediaError, OccawareError, require_choice, require_positive
from occaware.media.folders import walk
from occaware.media.frame_folders import FrameFolder, frame_folders
from occaware.media.images import IMAGE_SUFFIXES, check_size, is_image, pixels_of
from occaware.media.pixels import TURNS, eight_bit, on_backdrop, turned
from occaware.media.video import VIDEO_SUFFIXES, Frame, at_rate, holds_video, read_video

OVERLAY_MARK, GROWING_OVERLAY = ".overlay", ".incomplete.ts"
RUN_FRAMES, RUN_SECONDS = 4, 0.15
# A data set can have one of these beside every picture, and opening each would be slow.
_NEVER_MEDIA = {".txt", ".csv", ".json", ".xml", ".pts", ".npy", ".mat", ".parquet", ".html", ".wav"}


@dataclass(frozen=True, eq=False)
class Picture:
    name: str
    image: Array


@dataclass(frozen=True, eq=False)
class FrameStream:
    """Pictures in memory that are one video. They are taken one at a time."""

    name: str
    images: Iterator[Array]


Input = str | os.PathLike[str] | Array | Image.Image
Source = Path | Picture | FrameFolder | FrameStream


@dataclass(frozen=True)
class Reading:
    """What the inputs do not say of themselves."""

    rotate: int = 0  # degrees clockwise
    stream: int | None = None
    frame_rate: float | None = None  # of numbered pictures, which then are one video

    def __post_init__(self) -> None:
        require_choice("rotate", self.rotate, TURNS)
        require_positive(frame_rate=self.frame_rate)
        if self.stream is not None and self.stream < 0:
            raise OccawareError(f"stream counts from 0, so it cannot be {self.stream}")


def sources_of(inputs: Input | Iterable[Input], reading: Reading, left_out: list[Path]) -> Iterable[Source]:
    """Of what `analyze` is given. Pictures from an iterator are not all held at once."""
    if isinstance(inputs, Image.Image) or (isinstance(inputs, np.ndarray) and _is_one_array(inputs)):
        return [Picture(_kind(inputs), as_rgb(inputs))]
    if isinstance(inputs, str | bytes | os.PathLike) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    rest = iter(inputs)
    first = list(islice(rest, 1))
    items: Iterator[Input] = chain(first, rest)
    if first and isinstance(first[0], np.ndarray | Image.Image):
        is_held = isinstance(inputs, list | tuple)
        if not is_held:  # a camera's loop may fill one buffer again and again
            items = (item.copy() if isinstance(item, np.ndarray) else item for item in items)
        if reading.frame_rate:
            return [FrameStream("frames", map(as_rgb, items))]
        if not is_held:
            return _each_source(items, left_out)
    return list_sources(items, bool(reading.frame_rate), left_out)


def _is_one_array(array: Array) -> bool:
    return array.ndim != 4 and array.dtype.kind not in "OU"


def list_sources(
    inputs: Iterable[Input], as_frames: bool = False, left_out: list[Path] | None = None
) -> list[Source]:
    """Folders are searched in depth. What is no input in them adds to `left_out`."""
    # A file that is named twice, or by itself and through its folder, counts once.
    sources = list(dict.fromkeys(_each_source(inputs, [] if left_out is None else left_out)))
    if not as_frames:
        return sources
    stills = [source for source in sources if isinstance(source, Path) and is_still(source)]
    folders: dict[Source, Source] = {file: each for each in frame_folders(stills) for file in each.files}
    return list(dict.fromkeys(folders.get(source, source) for source in sources))


def _each_source(inputs: Iterable[Input], left_out: list[Path]) -> Iterator[Source]:
    for index, item in enumerate(inputs):
        if not isinstance(item, str | os.PathLike):
            yield Picture(f"{_kind(item)}[{index}]", as_rgb(item))
        elif (path := Path(item).expanduser()).is_dir():
            yield from _media_in(path, left_out)
        else:
            yield path


def _kind(item: object) -> str:
    return "image" if isinstance(item, Image.Image) else "array"


def _media_in(folder: Path, left_out: list[Path]) -> list[Path]:
    files, others = walk(folder)
    media: list[Path] = []
    for file in files:
        (media if _is_input(file) else others).append(file)
    if not media:
        raise OccawareError(
            f"{folder}: holds no image or video" + (f". {name_left_out(others)}" if others else "")
        )
    left_out += others
    return media


def _is_input(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix in _NEVER_MEDIA or file.stem.endswith(OVERLAY_MARK) or file.name.endswith(GROWING_OVERLAY):
        return False
    if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:  # a damaged one is then an error
        return True
    return file.is_file() and (is_image(file) or holds_video(file))


def name_left_out(files: list[Path]) -> str:
    """The first few of each suffix, so that many of one kind do not hide one of another."""
    by_suffix: dict[str, list[str]] = {}
    for file in files:
        by_suffix.setdefault(file.suffix.lower(), []).append(name_of(file))
    named = [
        ", ".join(names[:5]) + (f" and {len(names) - 5:,} more like it" if len(names) > 5 else "")
        for names in list(by_suffix.values())[:20]
    ]
    count = "1 file" if len(files) == 1 else f"{len(files):,} files"
    return (
        f"Left out {count} (no picture or video that can be read, hidden, or an overlay): {'; '.join(named)}"
    )


def as_rgb(picture: object) -> Array:
    """(height, width, 3) uint8, from a PIL image, or a grey, RGB or RGBA array."""
    if isinstance(picture, Image.Image):
        check_size("image", *picture.size)
        picture = pixels_of(picture)
    if not isinstance(picture, np.ndarray):
        raise OccawareError(
            f"expected an RGB array or a PIL image, or a file's path, not {type(picture).__name__}"
        )
    image = np.atleast_3d(picture)
    if (
        picture.ndim not in (2, 3)
        or image.shape[2] not in (1, 3, 4)
        or not picture.size
        or picture.dtype not in (np.uint8, np.uint16)
    ):
        raise OccawareError(
            f"an image must be (height, width[, 3 or 4]) of uint8 or uint16, "
            f"not {picture.shape} of {picture.dtype}"
        )
    check_size("array", image.shape[1], image.shape[0])
    if image.shape[2] == 4:
        return on_backdrop(np.dstack([eight_bit(image[..., :3]), eight_bit(image[..., 3])]))
    return np.ascontiguousarray(eight_bit(image.repeat(3, 2) if image.shape[2] == 1 else image))


def path_of(source: Source) -> Path | None:
    return source if isinstance(source, Path) else source.path if isinstance(source, FrameFolder) else None


def files_of(source: Source) -> tuple[Path, ...]:
    return source.files if isinstance(source, FrameFolder) else (source,) if isinstance(source, Path) else ()


def name_of(source: Source) -> str:
    if isinstance(source, Picture | FrameStream):
        return source.name
    return os.fsencode(source if isinstance(source, Path) else source.path).decode(errors="backslashreplace")


def is_still(source: Source) -> bool:
    """By its name. A file that proves to be a video is still read as one."""
    return (
        source.suffix.lower() not in VIDEO_SUFFIXES
        if isinstance(source, Path)
        else isinstance(source, Picture)
    )


def frame_runs(path: Path, fps: float | None) -> Generator[list[Frame]]:
    return in_runs(read_video(path, at_rate(fps)))


def in_runs(frames: Generator[Frame], rotate: int = 0) -> Generator[list[Frame]]:
    """A video's frames, in runs that span only a moment."""
    run: list[Frame] = []
    problem = None
    try:
        with closing(frames):
            for frame in frames:
                if run and (len(run) == RUN_FRAMES or not 0 <= frame.seconds - run[0].seconds < RUN_SECONDS):
                    yield run
                    run = []
                run.append(replace(frame, image=turned(frame.image, rotate)) if rotate else frame)
    except MediaError as error:
        problem = error
    if run:
        yield run
    if problem:
        raise problem
