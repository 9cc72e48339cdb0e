"""Drawing ids, part boxes and active AUs on the input."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from occaware.analysis.answers import Answers
from occaware.analysis.found import FoundFaces
from occaware.core.arrays import Array
from occaware.core.decision import Decisions
from occaware.core.facs import PARTS
from occaware.core.landmarks import part_means
from occaware.media.drawing import draw_parts
from occaware.media.images import image_description, write_image
from occaware.media.opencv import cv2
from occaware.media.video import Frame, VideoWriter, is_video, video_title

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


class OverlayFile:
    """An image or a video, by its suffix."""

    def __init__(self, path: Path, aus: Sequence[str]) -> None:
        self._path, self._aus = path, aus
        self._video: VideoWriter | None = None

    def draw(self, frames: Sequence[Frame], answers: Answers) -> None:
        for frame, faces in zip(frames, answers.per_frame(), strict=True):
            picture = draw_faces(frame.image, *faces, self._aus) if faces else frame.image
            self._write(picture, frame.seconds)

    def _write(self, picture: Array, seconds: float) -> None:
        if is_video(self._path):
            self._video = self._video or VideoWriter(self._path, _TITLE, _PRESET)
            self._video.write(picture, seconds)
        else:
            write_image(self._path, picture, _TITLE)

    def close(self) -> None:
        if self._video:
            self._video.close()
