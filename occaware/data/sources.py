"""From data settings to prepared faces."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from occaware.core.errors import OccawareError, require_choice
from occaware.core.targets import MAX_INTENSITY
from occaware.data.clips import Clip, read_clip_manifest
from occaware.data.manifest import Manifest, clean_paths, is_label, read_manifest, select_aus
from occaware.data.preparation import prepare
from occaware.data.readers.bp4d import read_bp4d
from occaware.data.readers.ckplus import read_ckplus, read_ckplus_clips
from occaware.data.readers.disfa import read_disfa, read_disfa_plus
from occaware.data.readers.emotionet import read_emotionet
from occaware.data.readers.landmark_sets import read_300w, read_face_synthetics
from occaware.data.settings import DataSettings
from occaware.data.store import FaceSet, targets_of
from occaware.data.synthetic.sets import drawn_clips, drawn_faces
from occaware.media.tables import read_table

READERS: dict[str, Callable[[DataSettings], Manifest]] = {
    "drawn": lambda data: read_manifest(drawn_faces(data.people)),
    "manifest": lambda data: read_manifest(data.location),
    "emotionet": lambda data: read_emotionet(data.location, data.aus),
    "disfa": lambda data: read_disfa(data.location, data.fold, data.stride),
    "disfa_plus": lambda data: read_disfa_plus(data.location, data.fold, data.stride),
    "bp4d": lambda data: read_bp4d(data.location, data.fold, data.stride),
    "ckplus": lambda data: read_ckplus(data.location),
    "face_synthetics": lambda data: read_face_synthetics(data.location),
    "300w": lambda data: read_300w(data.location),
}
CLIP_READERS: dict[str, Callable[[DataSettings], list[Clip]]] = {
    "drawn": lambda data: read_clip_manifest(drawn_clips(data.people)),
    "manifest": lambda data: read_clip_manifest(data.location),
    "ckplus": lambda data: read_ckplus_clips(data.location),
}


def load_clips(data: DataSettings) -> list[Clip]:
    require_choice("the format of clips", data.format, CLIP_READERS)
    return CLIP_READERS[data.format](data)


def load_manifest(data: DataSettings) -> Manifest:
    require_choice("data.format", data.format, READERS)
    return READERS[data.format](data)


def load_faces(data: DataSettings) -> FaceSet:
    manifest = load_manifest(data)
    return prepare(manifest, select_aus(manifest, data.aus), data.detector, data.stride)


def load_training_faces(data: DataSettings) -> FaceSet:
    """With the additions that only training sees."""
    faces = load_faces(data)
    if data.soft_labels:
        faces = _with_soft_labels(faces, Path(data.soft_labels))
    if data.extra_drawn_people:
        drawn = replace(data, format="drawn", path=None, aus=None, people=data.extra_drawn_people)
        faces = faces.with_training_faces(load_faces(drawn))
    return faces


def _with_soft_labels(faces: FaceSet, path: Path) -> FaceSet:
    soft = read_table(path, ["image"], is_label)
    soft.index = clean_paths(soft["image"])
    if soft.index.has_duplicates:
        raise OccawareError(f"{path}: lists {soft.index[soft.index.duplicated()][0]} twice")
    given = targets_of(soft.reindex(index=faces.table["image"]), faces.aus)
    if np.isnan(given.aus).all() and np.isnan(given.intensities).all():
        raise OccawareError(f"{path}: has no value for any image and AU of the data set")
    if ((given.aus < 0) | (given.aus > 1)).any():
        raise OccawareError(f"{path}: soft labels must lie between 0 and 1")
    if ((given.intensities < 0) | (given.intensities > MAX_INTENSITY)).any():
        raise OccawareError(f"{path}: intensities must lie between 0 and {MAX_INTENSITY}")
    targets = replace(
        faces.targets,
        aus=np.where(np.isnan(given.aus), faces.targets.aus, given.aus),
        intensities=np.where(np.isnan(given.intensities), faces.targets.intensities, given.intensities),
    )
    return replace(faces, targets=targets)
