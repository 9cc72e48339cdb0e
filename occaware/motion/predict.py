"""Classifying clips with a motion checkpoint, which finds each clip's occlusion itself."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from occaware.analysis.inputs import Reading, Source, files_of, name_of
from occaware.analysis.locator import Locator
from occaware.analysis.pieces import Mark, Piece
from occaware.analysis.predict import Prediction, listed, predict
from occaware.core.errors import MediaError, OccawareError
from occaware.core.facs import EXPRESSIONS
from occaware.data.clips import Clip, clip_files
from occaware.media.frame_folders import FrameFolder
from occaware.media.video import is_video
from occaware.models.checkpoint import load_checkpoint
from occaware.motion.descriptors import describe, level_clip, to_features
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.stored import TrainedMotion


def predict_clips(job: Prediction) -> int:
    """A row per clip. A folder with no video in it is one clip's frames."""
    if (
        job.overlay
        or job.fps
        or job.landmarks
        or job.states
        or job.format != "occaware"
        or job.reading != Reading()
    ):
        raise OccawareError(
            "a motion checkpoint takes no --overlay, --fps, --landmarks, --states or --format, "
            "nor --rotate, --stream or --frame-rate"
        )
    clips: list[Source] = []
    for path in job.inputs:
        videos = [file for file in listed([path], job.output) if isinstance(file, Path) and is_video(file)]
        clips += videos or [FrameFolder(path, clip_files(path)) if path.is_dir() else path]
    return predict(job, _classify, list(dict.fromkeys(clips)))


def _classify(
    job: Prediction, clips: list[Source], overlays: dict[Path, Path], after: Mark
) -> Generator[Piece]:
    trained, locator = (
        TrainedMotion.load(load_checkpoint(str(job.checkpoint), "motion")),
        Locator(job.detector, device=job.device),
    )
    for done, source in enumerate(clips[after.done :], after.done + 1):
        try:
            clip = level_clip(Clip(name_of(source), tuple(files_of(source))), locator, trained.lmp)
        except MediaError as error:
            yield from (error, Mark(done))
            continue
        occlusion = clip.occlusion
        model = trained.methods[trained.method][OCCLUSIONS.index(occlusion)]
        features = to_features(describe(clip, occlusion, trained.lmp))[None]
        scores = {
            name: d.probability(features).round(4)
            for name, d in zip(EXPRESSIONS, model.detectors, strict=True)
        }
        expression = EXPRESSIONS[model.predict(features)[0]]
        yield pa.table(
            {"input": [name_of(source)], "expression": [expression], "occlusion": [occlusion], **scores}
        )
        yield Mark(done)
