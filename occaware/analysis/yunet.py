"""The YuNet network and its file. ONNX Runtime runs it three times as fast as OpenCV does."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from occaware.analysis.runtime import open_session
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.media.opencv import cv2
from occaware.media.storage import atomic_path, cache_folder

YUNET_REPOSITORY = "opencv/face_detection_yunet"
YUNET_FILE = "face_detection_yunet_2023mar.onnx"
YUNET_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]


class YuNetNetwork:
    def __init__(self) -> None:
        self._session = open_session(_for_any_size(_yunet_model()))

    def __call__(self, image: Array, least_score: float) -> Array:
        """(n, 15) rows for an RGB image: x, y, width, height, five points, and the score."""
        height, width = image.shape[:2]
        planes = np.zeros((1, 3, height + -height % _STRIDES[-1], width + -width % _STRIDES[-1]), np.float32)
        planes[0, :, :height, :width] = cv2.split(image)[::-1]
        outputs, found = self._session.run(_OUTPUTS, {"input": planes}), [np.empty((0, 15))]
        for level, stride in enumerate(_STRIDES):
            face, anything, boxes, points = (values[0] for values in outputs[4 * level : 4 * level + 4])
            scores = np.sqrt(face * anything)
            if len(cells := np.flatnonzero(scores >= least_score)):
                corners = np.column_stack(np.divmod(cells, planes.shape[3] // stride)[::-1])
                sizes = np.exp(boxes[cells, 2:])
                places = [corners + boxes[cells, :2] - sizes / 2, sizes, np.tile(corners, 5) + points[cells]]
                found.append(np.hstack([np.hstack(places) * stride, scores[cells]]))
        return strongest(np.vstack(found))


def strongest(rows: Array) -> Array:
    """The best of each group of rows whose boxes overlap."""
    return rows[list(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, -1].tolist(), 0, 0.3))]


def _for_any_size(model: bytes) -> bytes:
    """The file declares 640 by 640 pixels. Its altered copy is cached, since `onnx` is slow to import."""
    name = f"{YUNET_SHA256[:16]}.onnx"
    with suppress(OSError):
        return (cache_folder("detectors") / name).read_bytes()
    import onnx

    altered = onnx.load_from_string(model)
    del altered.graph.value_info[:]
    for value in (*altered.graph.input, *altered.graph.output):
        value.type.tensor_type.ClearField("shape")
    model = bytes(altered.SerializeToString())
    with suppress(OSError), atomic_path(cache_folder("detectors") / name) as partial:  # a read-only home
        partial.write_bytes(model)
    return model


def _yunet_model() -> bytes:
    folder = os.environ.get("OCCAWARE_MODELS")
    local = Path(folder).expanduser() / YUNET_FILE if folder else None
    path = local if local and local.is_file() else _download_yunet()
    model = path.read_bytes()
    if hashlib.sha256(model).hexdigest() != YUNET_SHA256:
        raise OccawareError(f"{path}: is not YuNet 2023mar (wrong SHA-256); delete or replace it")
    return model


def _download_yunet() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Once the file is cached, the hub is never asked again.
    if isinstance(cached := try_to_load_from_cache(YUNET_REPOSITORY, YUNET_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(YUNET_REPOSITORY, YUNET_FILE))
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        raise OccawareError(
            f"the YuNet face detector could not be downloaded ({type(error).__name__}). Get "
            f"{YUNET_FILE} from huggingface.co/{YUNET_REPOSITORY}, put it in a folder, and set "
            "OCCAWARE_MODELS to that folder. `--detector cascade` (frontal, uncovered faces) and "
            "`--detector none` (the image is one face) need no download; in training, that option "
            "is data.detector."
        ) from None
