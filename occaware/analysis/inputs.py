"""What a user passes in, as named sources of frames."""

import os
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from occaware.analysis.background import Ahead
from occaware.errors import OccawareError
from occaware.facs import Array
from occaware.media.images import IMAGE_SUFFIXES, check_size, list_files, read_image
from occaware.media.video import VIDEO_SUFFIXES, Frame, at_rate, is_video, read_video

Input = str | os.PathLike[str] | Array
Source = Path | Array
OVERLAY_MARK = ".overlay"


def list_sources(inputs: Iterable[Input]) -> list[Source]:
    """Folders are searched in depth, leaving out the overlays of an earlier run."""
    sources: list[Source] = []
    for item in inputs:
        if isinstance(item, np.ndarray):
            sources.append(_as_rgb(item))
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


def _as_rgb(array: Array) -> Array:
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


def frames_of(source: Source, fps: float | None) -> Generator[Frame, None, None]:
    if not isinstance(source, Path):
        yield Frame(0, 0.0, source)
    elif is_still(source):
        yield Frame(0, 0.0, read_image(source))
    else:
        with closing(Ahead(read_video(source, at_rate(fps)), depth=3)) as frames:
            yield from frames
