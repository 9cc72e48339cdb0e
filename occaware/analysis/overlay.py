"""Drawing ids, part boxes and active AUs on the input."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from occaware.analysis.answers import Answers
from occaware.analysis.found import FoundFaces
from occaware.analysis.inputs import GROWING_OVERLAY, OVERLAY_MARK
from occaware.core.arrays import Array
from occaware.core.decision import Decisions
from occaware.core.facs import PARTS
from occaware.core.landmarks import part_means
from occaware.media.drawing import draw_parts
from occaware.media.images import image_description, write_image
from occaware.media.opencv import cv2
from occaware.media.storage import refuse_replacing
from occaware.media.video import Frame, is_video, video_title
from occaware.media.video_writing import GrowingVideo, repack

_TITLE = "occaware overlay"
_PRESET = "superfast"  # with a slower one, encoding takes as long as reading thirty faces
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _AMBER, _BACKING = (255, 255, 255), (255, 190, 90), (25, 25, 25)


def draw_faces(image: Array, found: FoundFaces, decisions: Decisions, aus: Sequence[str]) -> Array:
    """A copy of the RGB image."""
    picture, numbers = image.copy(), np.array([str(int(au[2:])) for au in aus])
    parts, present, boxes = part_means(decisions.visibility, PARTS), decisions.present, found.boxes
    for i, face_id in enumerate(found.ids):
        if found.fitted[i]:
            draw_parts(picture, found.faces.landmarks[i], parts[i])
        active, unanswered = numbers[present[i] == 1], numbers[np.isnan(present[i])]
        lines = [(f"#{face_id}" + (f" AU {' '.join(active)}" if len(active) else ""), _WHITE)]
        if len(unanswered):
            which = "any" if len(unanswered) == len(numbers) else " ".join(unanswered)
            lines.append((f"cannot tell {which}", _AMBER))
        _label(picture, boxes[i], lines)
    return picture


def _label(picture: Array, box: Array, lines: list[tuple[str, tuple[int, int, int]]]) -> None:
    scale = max(0.35, box[2] / 280)
    thickness, step = max(1, round(scale * 1.3)), round(scale * 34)
    top = int(np.clip(box[1] + 1.15 * box[3], 0, picture.shape[0] - step * len(lines)))
    for row, (text, colour) in enumerate(lines):
        width = cv2.getTextSize(text, _FONT, scale, thickness)[0][0] + 6
        x, y = max(0, min(int(box[0]), picture.shape[1] - width)), top + row * step
        cv2.rectangle(picture, (x, y), (x + width, y + step), _BACKING, -1)
        cv2.putText(
            picture, text, (x + 3, y + round(step * 0.78)), _FONT, scale, colour, thickness, cv2.LINE_AA
        )


def is_overlay(path: Path) -> bool:
    return (video_title if is_video(path) else image_description)(path) == _TITLE


def _pictures(frames: Sequence[Frame], answers: Answers, aus: Sequence[str]) -> Iterator[Array]:
    for frame, faces in zip(frames, answers.per_frame(), strict=True):
        yield draw_faces(frame.image, *faces, aus) if faces else frame.image


def write_photo_overlay(path: Path, page: Frame, answers: Answers, aus: Sequence[str]) -> None:
    if page.number:
        path = path.with_stem(f"{path.stem.removesuffix(OVERLAY_MARK)}.page{page.number}{OVERLAY_MARK}")
        refuse_replacing(path, is_overlay, "an overlay")
    write_image(path, next(_pictures([page], answers, aus)), _TITLE)


def _video_paths(path: Path) -> tuple[Path, Path]:
    """Of the whole overlay, and of it while it grows. An animation is taken for a photo until it is read."""
    return path if is_video(path) else path.with_suffix(".mp4"), path.with_suffix(GROWING_OVERLAY)


def can_carry_on(path: Path, size: int) -> bool:
    """Whether the video overlay that a stopped job drew as far as `size` is still there."""
    whole, growing = _video_paths(path)
    return growing.stat().st_size >= size if growing.exists() else whole.exists()


class VideoOverlay:
    """It takes its name once it is whole. With a `size` that `flush` gave, it carries on from there."""

    def __init__(self, path: Path, aus: Sequence[str], size: int = 0) -> None:
        (self._path, self._growing), self._aus, self._size = _video_paths(path), aus, size
        self._video: GrowingVideo | None = None
        # Drawing runs ahead of the table, so a stopped job may have finished its overlay.
        self._is_whole = bool(size) and not self._growing.exists()
        refuse_replacing(self._path, is_overlay, "an overlay")

    def draw(self, frames: Sequence[Frame], answers: Answers) -> None:
        if self._is_whole:
            return
        if self._video is None:
            self._path.unlink(missing_ok=True)
            self._video = GrowingVideo(self._growing, self._size, _PRESET)
        for frame, picture in zip(frames, _pictures(frames, answers, self._aus), strict=True):
            self._video.write(picture, frame.seconds)

    def flush(self) -> int:
        self._size = self._video.flush() if self._video else self._size
        return self._size

    def close(self) -> None:
        video, self._video = self._video, None
        if video:
            video.close()

    def finish(self) -> None:
        size = self.flush()
        self.close()
        if size and not self._is_whole:
            partial = self._path.with_name(f".{self._path.name}")
            repack(self._growing, partial, _TITLE)
            partial.replace(self._path)
            self._growing.unlink()
