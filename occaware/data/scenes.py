"""The pictures that the detector's training faces are pasted into."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.media.images import IMAGE_SUFFIXES, list_files, read_image, shrunk
from occaware.media.progress import track

_MAX_SIDE = 640
_HELD_OUT_EVERY = 8
_FACE, _DOUBT, _LURE = 0.8, 0.45, 0.2  # scores

Finder = Callable[[Array, float], Array]  # from an RGB picture and a least score to a detector's rows


@dataclass
class SceneSettings:
    empty: str  # a folder of pictures with no human face
    peopled: str | None  # a folder of pictures that may show faces; the starting detector labels them

    def files(self) -> list[tuple[Path, bool]]:
        """Each picture, and whether it may show a face."""
        found = []
        for name, folder in {"empty": self.empty, "peopled": self.peopled}.items():
            files = list_files(Path(folder), IMAGE_SUFFIXES) if folder else []
            if folder and len(files) < 2:
                raise OccawareError(f"scenes.{name}: {folder} is not a folder with two pictures or more")
            found += [(path, name == "peopled") for path in files]
        return found


@dataclass(frozen=True)
class Scene:
    image: Array  # (height, width, 3) uint8 RGB
    faces: Alignment
    doubts: Alignment  # may be faces, so they count neither way
    lures: Alignment  # look like faces to a detector, and are none
    peopled: bool


def load_scenes(settings: SceneSettings, find: Finder) -> tuple[list[Scene], list[Scene]]:
    """Those to train on, and every eighth, which is held out."""
    scenes = [_labelled(*file, find) for file in track(settings.files(), "Labelling scenes")]
    training = [scene for number, scene in enumerate(scenes) if number % _HELD_OUT_EVERY]
    return training, [with_lures(scene, find) for scene in scenes[::_HELD_OUT_EVERY]]


def with_lures(scene: Scene, find: Finder) -> Scene:
    """With the places that mislead this detector."""
    return (
        scene if scene.peopled else replace(scene, lures=Alignment.from_box(find(scene.image, _LURE)[:, :4]))
    )


def _labelled(path: Path, peopled: bool, find: Finder) -> Scene:
    image = read_image(path)
    image = shrunk(image, min(1.0, _MAX_SIDE / max(image.shape)))
    rows = find(image, _DOUBT) if peopled else np.empty((0, 15))
    places, sure = Alignment.from_box(rows[:, :4]), rows[:, -1] >= _FACE
    return Scene(image, places[sure], places[~sure], places[:0], peopled)
