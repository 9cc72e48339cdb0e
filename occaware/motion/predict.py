"""Classifying clips with a motion checkpoint, which finds each clip's occlusion itself."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from occaware.analysis.inputs import name_of
from occaware.analysis.locator import Locator
from occaware.analysis.predict import Prediction, shard_of
from occaware.core.errors import MediaError, OccawareError
from occaware.core.facs import EXPRESSIONS
from occaware.data.clips import Clip, clip_files
from occaware.media.images import list_files
from occaware.media.video import VIDEO_SUFFIXES
from occaware.models.checkpoint import load_checkpoint
from occaware.motion.descriptors import OCCLUSIONS, describe, find_occlusion, level_clip, to_features
from occaware.motion.stored import TrainedMotion


def classify_clips(
    job: Prediction, files: list[Path], overlays: dict[Path, Path]
) -> Generator[pa.Table | MediaError, None, None]:
    """An `Analysis` with a row per clip. A folder with no video in it is one clip's frames."""
    if job.overlay or job.fps or job.landmarks or job.states or job.format != "occaware":
        raise OccawareError(
            "a motion checkpoint takes no --overlay, --fps, --landmarks, --states or --format"
        )
    trained, locator = (
        TrainedMotion.load(load_checkpoint(str(job.checkpoint), "motion")),
        Locator(job.detector, device=job.device),
    )
    paths = [clip for path in job.inputs for clip in (list_files(path, VIDEO_SUFFIXES) or [path])]
    for path in paths[shard_of(job.shard)]:
        try:
            clip = level_clip(Clip(name_of(path), clip_files(path)), locator, trained.lmp)
        except MediaError as error:
            yield error
            continue
        occlusion = find_occlusion(clip.visibility)
        model = trained.models[OCCLUSIONS.index(occlusion)]
        features = to_features(describe(clip, occlusion, trained.lmp))[None]
        scores = {
            name: d.probability(features).round(4)
            for name, d in zip(EXPRESSIONS, model.detectors, strict=True)
        }
        expression = EXPRESSIONS[model.predict(features)[0]]
        yield pa.table(
            {"input": [name_of(path)], "expression": [expression], "occlusion": [occlusion], **scores}
        )
