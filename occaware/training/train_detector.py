"""Training the detector, then testing its best checkpoint beside the weights that it started from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch
from pytorch_lightning.loggers import Logger

from occaware.core.errors import OccawareError, require_choice
from occaware.data.batches import Batches, fixed_plans, training_plans
from occaware.data.collage import HEADS, make_collages
from occaware.data.occlusion.settings import kind_of
from occaware.data.scenes import Scene, SceneSettings, load_scenes
from occaware.data.sources import load_training_faces
from occaware.data.store import FaceSet
from occaware.media.images import contact_sheet
from occaware.media.opencv import cv2
from occaware.media.storage import checkpoint_path, digest, file_stamp
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from occaware.models.yunet import YuNet, read_original
from occaware.reports.figures import history_block
from occaware.reports.page import Block, Page, picture_of
from occaware.reports.results import Results, condition_name
from occaware.training.cluster import is_first_process
from occaware.training.data_module import FaceDataModule
from occaware.training.detector_module import (
    FALSE_FINDS,
    DetectorModule,
    DetectorObservations,
    observe_detector,
)
from occaware.training.jobs import NetworkJob
from occaware.training.running import run_job
from occaware.training.trainer import fit

_SHIPPED = "yunet"
_BATCH = 64
_SHEET_COLUMNS, _SHEET_ROWS = 8, 4


@dataclass
class DetectorModel:
    original: str | None
    blend: float

    def __post_init__(self) -> None:
        if not 0 < self.blend <= 1:
            raise OccawareError(f"model.blend must be above 0 and at most 1, not {self.blend}")


@dataclass
class DetectorJob(NetworkJob):
    model: DetectorModel
    scenes: SceneSettings

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("the detector's recipe.optimizer", self.recipe.optimizer, ["adamw"])
        if self.model.original and self.init_from:
            raise OccawareError("model.original and init_from both name weights to start from; give one")


def train_detector(job: DetectorJob) -> Path:
    original = job.model.original
    origin = Path(original) if original else checkpoint_path(job.init_from or _SHIPPED)
    start = read_original(origin) if original else _load(origin)
    stamps = [(path.name, file_stamp(path)) for path, _ in job.scenes.files()]
    faces = load_training_faces(job.data)

    def work(folder: Path, logger: Logger | None) -> Results | None:
        scenes, held_out = load_scenes(job.scenes, start.find)
        data = FaceDataModule(faces, job.occlusion, job.recipe.batch_size, job.seed, job.trainer.loading)
        module = DetectorModule(start, data, job.recipe, job.settings(), scenes, held_out, job.model.blend)
        history = fit(module.train(), job.trainer, folder, logger)
        if not is_first_process():
            return None
        results = _test(job, faces, held_out, start, _load(folder / "best.ckpt"))
        results.metrics["history"] = history
        results.page.blocks += [_collage_block(job, faces, scenes), history_block(history)]
        return results

    return run_job(job, [faces.fingerprint(), stamps, digest(origin.read_bytes())], work)


def _load(path: Path) -> YuNet:
    network = load_network(load_checkpoint(path, "detector"))
    assert isinstance(network, YuNet)
    return network


def _test(job: DetectorJob, faces: FaceSet, scenes: Sequence[Scene], start: YuNet, best: YuNet) -> Results:
    conditions, predictions = {}, []
    for condition in job.occlusion.test:
        occluder = job.occlusion.fixed_occluder([condition])
        plans = fixed_plans(faces.rows(job.split), [kind_of(condition)], _BATCH, job.occlusion.seed)
        batches = list(Batches(faces, plans).loader(torch.device("cpu")))
        before, after = (
            DetectorObservations.joined([observe_detector(network, b, occluder, scenes) for b in batches])
            for network in (start, best)
        )
        conditions[condition] = after.figures() | {"found_before": before.figures()["found"]}
        images = faces.table["image"].to_numpy()[after.rows]
        predictions.append(pd.DataFrame({"image": images, "condition": condition, "score": after.score}))
    text = (
        "Faces pasted into held-out scenes. The share found is taken at the score (threshold) that leaves "
        f"a false find in {FALSE_FINDS:.0%} of the pairs of collages. "
        "The alignment error is a median, in chip units."
    )
    block = Block("Faces found", text, pd.DataFrame(conditions).T.rename(condition_name), headline=True)
    page = Page(f"Detector, {job.split} split", blocks=[block])
    metrics = {"task": job.task, "split": job.split, "conditions": conditions}
    return Results(metrics, pd.concat(predictions).dropna(), page)


def _collage_block(job: DetectorJob, faces: FaceSet, scenes: Sequence[Scene]) -> Block:
    size = HEADS * _SHEET_COLUMNS * _SHEET_ROWS // 2
    batch = Batches(faces, training_plans(faces.rows("train"), job.occlusion.train, size, job.seed, 0))[0]
    collages = make_collages(batch, job.occlusion.training_occluder(), scenes)
    pictures = list((255 * collages.images).byte().permute(0, 2, 3, 1).contiguous().numpy())
    for picture, boxes, counted in zip(pictures, collages.boxes, collages.counted, strict=True):
        for box in boxes[counted].int().tolist():
            cv2.rectangle(picture, box[:2], box[2:], (40, 200, 255))
    sheet = picture_of(contact_sheet(pictures, _SHEET_COLUMNS))
    return Block("Training collages", "A head with no box is a decoy.", picture=sheet, shows_faces=True)
