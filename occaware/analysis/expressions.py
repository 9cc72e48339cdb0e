"""Classifying clips with a motion checkpoint, which finds each clip's occlusion itself."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from occaware.analysis.inputs import name_of
from occaware.checkpoint import load_checkpoint
from occaware.data.clips import Clip, clip_files
from occaware.errors import MediaError
from occaware.faces.locator import Locator
from occaware.facs import EXPRESSIONS
from occaware.media.images import list_files
from occaware.media.video import VIDEO_SUFFIXES
from occaware.motion.descriptors import OCCLUSIONS, describe, find_occlusion, level_clip, to_features
from occaware.motion.stored import TrainedMotion


def classify_clips(
    checkpoint: str, inputs: list[Path], share: slice, detector: str
) -> Generator[pa.Table | MediaError, None, None]:
    """A row per clip. A folder with no video in it is one clip's frames."""
    trained, locator = TrainedMotion.load(load_checkpoint(checkpoint, "motion")), Locator(detector)
    paths = [clip for path in inputs for clip in (list_files(path, VIDEO_SUFFIXES) or [path])]
    for path in paths[share]:
        try:
            clip = level_clip(Clip(name_of(path), clip_files(path)), locator, trained.lmp)
        except MediaError as error:
            yield error
            continue
        occlusion = find_occlusion(clip.visibility)
        model, features = (
            trained.models[OCCLUSIONS.index(occlusion)],
            to_features(describe(clip, occlusion, trained.lmp))[None],
        )
        scores = {
            name: d.probability(features).round(4)
            for name, d in zip(EXPRESSIONS, model.detectors, strict=True)
        }
        expression = EXPRESSIONS[model.predict(features)[0]]
        yield pa.table(
            {"input": [name_of(path)], "expression": [expression], "occlusion": [occlusion], **scores}
        )
