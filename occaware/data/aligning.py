"""From the rows of a manifest to aligned records."""

import threading
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.analysis.locator import Locator
from occaware.core import landmarks
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import MediaError
from occaware.core.facs import POINTS
from occaware.data.manifest import VISIBLE
from occaware.data.store import RECORD
from occaware.media.chips import cut_chip
from occaware.media.images import image_size, read_image, shrunk
from occaware.media.storage import WEIGHTS, digest
from occaware.media.video import is_video, read_video

_MIN_CHIP_PIXELS = 8
_SAME_CHIP = 2.0  # mean difference, of 255
# Of face_parts.onnx and yunet.onnx. Cache keys that name no weights stand for these.
_UNNAMED_WEIGHTS = ("352ee7adadca6657", "185f720c6317f48c")


@cache
def locator_weights(detector: str) -> list[str]:
    """For a cache's key: digests of the shipped models that find and place a face."""
    models = ["face_parts", *(["yunet"] if detector == "yunet" else [])]
    digests = (digest((WEIGHTS / f"{name}.onnx").read_bytes()) for name in models)
    return [name for name in digests if name not in _UNNAMED_WEIGHTS]


def row_images(root: Path, rows: pd.DataFrame) -> Iterator[tuple[int, Array | MediaError]]:
    """Each row's position and picture. The rows are all stills, or frames of one video."""
    if not is_video(root / (name := rows["image"].iloc[0])):
        pages = rows.reindex(columns=["frame"])["frame"].fillna(0).astype(int)
        for position, (name, page) in enumerate(zip(rows["image"], pages, strict=True)):
            try:
                yield position, read_image(root / name, frame=page)
            except MediaError as error:
                yield position, error
        return
    waiting = {int(frame): slots for frame, slots in rows.groupby("frame").indices.items()}  # type: ignore[call-overload]
    failure = MediaError(f"{root / name}: ends before this frame")
    try:
        with closing(read_video(root / name, lambda number, _: number in waiting)) as frames:
            for frame in frames:
                yield from ((int(position), frame.image) for position in waiting.pop(frame.number))
                if not waiting:
                    break
    except MediaError as error:
        failure = error
    yield from ((int(position), failure) for positions in waiting.values() for position in positions)


def picture_sizes(root: Path, rows: pd.DataFrame, usable: Array) -> Array:
    """(rows, 2) width and height, without decoding more than one frame; 0 where a row is not `usable`."""
    sizes, names = np.zeros((len(rows), 2), np.int32), rows["image"][usable]
    if len(names) and is_video(root / names.iloc[0]):
        with closing(read_video(root / names.iloc[0])) as frames:
            sizes[usable] = next(frames).image.shape[1::-1]
    elif len(names):
        sizes[usable] = [image_size(root / name) for name in names]
    return sizes


def still_shown(root: Path, rows: pd.DataFrame, shard: Path, usable: Array) -> bool:
    """Whether a shard's chips are of these pictures as they are read today. A video's first face tells."""
    slots = np.flatnonzero(usable)[: 1 if is_video(root / rows["image"].iloc[0]) else None]
    for position, image in row_images(root, rows.iloc[slots]) if len(slots) else ():
        (record,) = np.fromfile(shard, RECORD, 1, offset=int(slots[position]) * RECORD.itemsize)
        if isinstance(image, MediaError):
            return False
        # Coarsely, since releases differ in how they shrink a large face.
        new, old = (
            shrunk(chip, 1 / 8) for chip in (cut_chip(image, Alignment(record["pose"])), record["chip"])
        )
        if np.abs(new.astype(np.int16) - old).mean() > _SAME_CHIP:
            return False
    return True


class Aligner:
    """Uses a row's landmarks, else its box, else the detector."""

    def __init__(self, detector: str) -> None:
        self._detector = detector
        self._locators: dict[str, Locator] = {}
        self._lock = threading.Lock()

    def weights_for(self, rows: pd.DataFrame) -> list[str]:
        """The `locator_weights` that these rows' records depend on."""
        marked, boxed = rows.reindex(columns=[landmarks.COLUMNS[0], landmarks.BOX[0]]).notna().to_numpy().T
        return [] if marked.all() else locator_weights("none" if (marked | boxed).all() else self._detector)

    def records(self, root: Path, rows: pd.DataFrame) -> Iterator[tuple[int, Array | str]]:
        """Each row's position, and its record or the reason why it has none."""
        given = (
            rows.reindex(columns=landmarks.COLUMNS)
            .to_numpy(float)
            .reshape(-1, 2, landmarks.COUNT)
            .swapaxes(1, 2)
        )
        boxes, visible = rows.reindex(columns=landmarks.BOX).to_numpy(float), _known_visibility(rows)
        for i, image in row_images(root, rows):
            try:
                if isinstance(image, MediaError):
                    raise image
                yield i, self._record(image, given[i], boxes[i], visible[i])
            except MediaError as error:
                yield i, str(error).removeprefix(f"{root / rows['image'].iloc[i]}: ")

    def _record(self, image: Array, given: Array, box: Array, visible: Array) -> Array:
        labelled = np.isfinite(given.sum(1))
        if labelled[0]:
            points = np.where(labelled[:, None], given, landmarks.with_pupils(given[:68]))
        else:
            points = self._locate(image, box)
        alignment = Alignment.from_landmarks(points)
        in_view = landmarks.inside(points, *image.shape[1::-1])
        if 2 * alignment.scale < _MIN_CHIP_PIXELS or not in_view.any():
            raise MediaError("its landmarks are not a face in this image; they must be in pixels")
        chip, visible = cut_chip(image, alignment), np.where(in_view, visible, 0)
        return np.array((chip, alignment.to_chip(points), labelled, visible, alignment.coefficients), RECORD)

    def _locate(self, image: Array, box: Array) -> Array:
        boxed = np.isfinite(box).all()
        with self._lock:  # made on first need: rows with landmarks need no model
            name = "none" if boxed else self._detector
            if name not in self._locators:
                self._locators[name] = Locator(name)
        return self._locators[name].main_face(image, Alignment.from_box(box) if boxed else None).landmarks


def _known_visibility(rows: pd.DataFrame) -> Array:
    visible = rows.reindex(columns=VISIBLE, fill_value=1).to_numpy(np.float32, copy=True)
    if "sunglasses" in rows:
        worn = rows["sunglasses"].to_numpy(np.float32)[:, None]
        visible[:, POINTS["left_eye"] + POINTS["right_eye"]] *= 1 - worn
        visible[:, POINTS["left_brow"] + POINTS["right_brow"]] *= np.where(worn == 0, 1, np.nan)
    return visible
