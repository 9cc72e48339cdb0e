"""Where each input's overlay goes."""

import os
from pathlib import Path
from typing import Literal

from occaware.analysis.inputs import OVERLAY_MARK, Source, is_still, path_of
from occaware.analysis.overlay import is_overlay
from occaware.core.errors import OccawareError
from occaware.media.images import IMAGE_SUFFIXES
from occaware.media.storage import refuse_replacing
from occaware.media.video import VIDEO_SUFFIXES, is_video

_FOR_VIDEO = (".mp4", ".mkv", ".mov")
_FOR_PHOTO = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".avif")  # these can carry our mark


def overlay_paths(
    target: Path | Literal[True], output: Path, every: list[Source], chosen: list[Source]
) -> dict[Path, Path]:
    """By the path of each `chosen` source. Names depend on `every` one, so that shards share a folder."""
    if target is True:
        target = output.with_name(f"{output.stem}_overlays")
    if target.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        _check_single(target, every)
        return {_path(every[0]): target}
    root = os.path.commonpath([os.path.dirname(os.path.abspath(_path(source))) for source in every])
    paths = {}
    for source in chosen:
        name = os.path.relpath(_path(source), root) + OVERLAY_MARK + (".mp4" if _moves(source) else ".jpg")
        refuse_replacing(target / name, is_overlay, "an overlay")
        paths[_path(source)] = target / name
    return paths


def _check_single(target: Path, sources: list[Source]) -> None:
    # In `--overlay a.jpg b.jpg`, the first may well be meant as an input.
    if target.exists() and target.stat().st_size and not is_overlay(target):
        raise OccawareError(
            f"--overlay would overwrite {target}, which is not an overlay; put inputs before "
            "--overlay, or choose another name"
        )
    if len(sources) > 1:
        raise OccawareError(
            f"--overlay {target} is one file, but there are {len(sources)} inputs; give a folder"
        )
    if target.suffix.lower() not in (_FOR_VIDEO if _moves(sources[0]) else _FOR_PHOTO):
        raise OccawareError(f"--overlay {target}: use {', '.join(_FOR_VIDEO)} for a video, .jpg for a photo")


def _path(source: Source) -> Path:
    path = path_of(source)
    assert path is not None
    return path


def _moves(source: Source) -> bool:
    return is_video(source) if isinstance(source, Path) else not is_still(source)
