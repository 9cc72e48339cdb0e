"""The drawn data sets, written once to the cache as ordinary manifests."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from occaware.core.arrays import Array
from occaware.core.facs import DEFAULT_AUS, EXPRESSIONS
from occaware.core.landmarks import COLUMNS
from occaware.data.synthetic.anatomy import Person, express, random_person, turn
from occaware.data.synthetic.portrait import Portrait
from occaware.media.images import write_image
from occaware.media.progress import track
from occaware.media.storage import cache_folder
from occaware.media.tables import write_csv

_VERSION = 1  # raise when the pictures change
FACES_PER_PERSON = 5
_SIZE = 208
_CLIP_FRAMES = 5
_EXCLUSIVE = (("AU43", "AU05"), ("AU25", "AU17"), ("AU12", "AU20"))
_PROTOTYPES = {
    "anger": ("AU04", "AU05", "AU17"),
    "disgust": ("AU09", "AU04", "AU15", "AU06"),
    "fear": ("AU01", "AU02", "AU04", "AU05", "AU20", "AU25"),
    "happiness": ("AU06", "AU12", "AU25"),
    "sadness": ("AU01", "AU04", "AU15", "AU17"),
    "surprise": ("AU01", "AU02", "AU05", "AU25", "AU26"),
}

Rows = list[dict[str, Any]]


def drawn_faces(people: int) -> Path:
    """The manifest of this many people, with five faces each."""
    return _cached("faces", people, _write_faces, FACES_PER_PERSON)


def drawn_clips(people: int) -> Path:
    """The manifest of this many people, each going from neutral to all six expressions."""
    return _cached("clips", people, _write_clips, len(EXPRESSIONS))


def _is_whole(manifest: Path, rows: int) -> bool:
    try:
        *lines, unfinished = manifest.read_text(encoding="utf-8").split("\n")
    except FileNotFoundError, UnicodeDecodeError:
        return False
    files = [manifest.parent / line.partition(",")[0] for line in lines[1:]]
    return not unfinished and len(files) == rows and all(path.exists() for path in files)


def _cached(
    name: str, people: int, write: Callable[[Path, str, Person, np.random.Generator], Rows], each: int
) -> Path:
    folder = cache_folder("drawn", f"{name}-{people}-v{_VERSION}")
    manifest = folder / "manifest.csv"
    with FileLock(folder / ".lock"):
        if not _is_whole(manifest, people * each):
            rows: Rows = []
            for number in track(range(people), f"Drawing {name}"):
                rng, subject = np.random.default_rng([number, *name.encode()]), f"drawn_{number:04d}"
                rows += [
                    row | {"subject": subject} for row in write(folder, subject, random_person(rng), rng)
                ]
            write_csv(manifest, pd.DataFrame(rows))
    return manifest


def random_strengths(rng: np.random.Generator) -> dict[str, float]:
    """The AUs that are present, each clearly."""
    present = {au for au in DEFAULT_AUS if rng.random() < 0.24}
    if "AU26" in present:
        present.add("AU25")
    present -= {second for first, second in _EXCLUSIVE if first in present}
    return {au: rng.uniform(0.7, 1.1) for au in sorted(present)}


def _with_sensor_noise(image: Array, rng: np.random.Generator, level: float) -> Array:
    return np.asarray(
        (image + level * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)
    )


def _write_faces(folder: Path, subject: str, person: Person, rng: np.random.Generator) -> Rows:
    rows = []
    for number in range(FACES_PER_PERSON):
        strengths, name = random_strengths(rng), f"{subject}_{number}.jpg"
        points = turn(express(person, strengths), *rng.uniform(-1, 1, 3) * (0.45, 0.2, 0.2))
        image, landmarks = Portrait(person, rng, _SIZE).paint(points, strengths)
        write_image(folder / name, _with_sensor_noise(image, rng, rng.uniform(0, 4)))
        labels = {au: int(au in strengths) for au in DEFAULT_AUS}
        rows.append({"image": name, **labels, **dict(zip(COLUMNS, landmarks.T.ravel(), strict=True))})
    return rows


def _write_clips(folder: Path, subject: str, person: Person, rng: np.random.Generator) -> Rows:
    rows = []
    portrait, expressiveness = Portrait(person, rng, _SIZE), rng.uniform(0.5, 1)
    for expression in EXPRESSIONS:
        # People leave out some of an expression's AUs, and add others.
        apex = {au: 0.35 * strength * rng.random() for au, strength in random_strengths(rng).items()}
        apex |= {au: rng.uniform(0.5, 1.1) for au in _PROTOTYPES[expression] if rng.random() < 0.88}
        pose, sway = rng.normal(0, 0.06, 3), rng.normal(0, 0.018, 3)
        drift, name = rng.normal(0, 0.015, 2), f"{subject}/{expression}"
        for frame, progress in enumerate(np.linspace(0, 1, _CLIP_FRAMES)):
            strengths = {au: strength * progress * expressiveness for au, strength in apex.items()}
            points = turn(express(person, strengths), *(pose + sway * progress)) + drift * progress
            image, _ = portrait.paint(points, strengths)
            write_image(folder / name / f"{frame}.jpg", _with_sensor_noise(image, rng, 2.5))
        rows.append({"clip": name, "expression": expression})
    return rows
