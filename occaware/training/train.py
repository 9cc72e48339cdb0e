"""Training the face part model or an AU model, then testing its best checkpoint."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from pytorch_lightning.loggers import Logger

from occaware.core.errors import OccawareError
from occaware.data.sources import load_training_faces
from occaware.data.store import FaceSet
from occaware.data.summary import describe_faces
from occaware.media.storage import checkpoint_path, digest
from occaware.models.checkpoint import Checkpoint, load_checkpoint
from occaware.models.gated_parts import GatedArchitecture, GatedPartsNetwork, gated_spec
from occaware.models.landmarks import FacePartArchitecture, FacePartNetwork, landmark_spec
from occaware.models.loading import FACE_ALIGNMENT, load_network, trained_source
from occaware.reports.figures import history_block
from occaware.reports.results import Results
from occaware.training.data_module import FaceDataModule
from occaware.training.evaluation.evaluator import Evaluator
from occaware.training.gated_module import GatedModule
from occaware.training.jobs import AUJob, FacePartJob
from occaware.training.landmark_module import FacePartModule
from occaware.training.module import FaceModule
from occaware.training.run_folder import is_first_process
from occaware.training.running import run_job
from occaware.training.trainer import fit

T = TypeVar("T")
_SHIPPED_PARTS = "face_parts"


def train_network(job: AUJob | FacePartJob) -> Path:
    start = load_checkpoint(job.init_from, job.task) if job.init_from else None
    resolved = _continuing(job, start) if start else job
    faces = load_training_faces(job.data)
    if is_first_process():
        print(describe_faces(faces))
    evaluator = Evaluator(faces, job.split, job.occlusion, job.group_by, job.trainer.device)

    def work(folder: Path, logger: Logger | None) -> Results | None:
        torch.manual_seed(job.seed)
        data = FaceDataModule(faces, job.occlusion, job.recipe.batch_size, job.seed)
        # A resumed run keeps the spec that it began with, whatever a new one would get.
        parent = load_checkpoint(folder / "last.ckpt") if (folder / "last.ckpt").exists() else start
        module: FaceModule[Any, Any]
        if isinstance(job, AUJob):
            network = _gated_network(job, parent, _learnable_aus(faces))
            module = GatedModule(network, data, job.recipe, resolved.settings(), job.model.sigma_radius)
        else:
            _require_landmarks(faces)
            module = FacePartModule(_face_part_network(job, parent), data, job.recipe, resolved.settings())
        history = fit(module.train(), job.trainer, folder, logger)
        if not is_first_process():
            return None
        results = evaluator.score(load_checkpoint(folder / "best.ckpt"))
        results.metrics["history"] = history
        results.page.blocks.append(history_block(history))
        return results

    borrowed = (
        [job.init_from, job.model.face_parts or _SHIPPED_PARTS] if isinstance(job, AUJob) else [job.init_from]
    )
    weights = [
        digest(checkpoint_path(name).read_bytes()) for name in borrowed if name and name != FACE_ALIGNMENT
    ]
    return run_job(job, [faces.fingerprint(), weights], work, resolved)


def _gated_network(job: AUJob, parent: Checkpoint | None, aus: list[str]) -> GatedPartsNetwork:
    model = job.model
    if parent is None:
        spec = gated_spec(_narrowed(model, GatedArchitecture), aus)
        return GatedPartsNetwork(spec, model.pretrained, trained_source(model.face_parts or _SHIPPED_PARTS))
    network = load_network(parent)
    assert isinstance(network, GatedPartsNetwork)
    network = network.with_aus(aus)
    if model.face_parts:
        network.use_source(trained_source(model.face_parts))
    return network


def _face_part_network(job: FacePartJob, parent: Checkpoint | None) -> FacePartNetwork:
    if parent is None:
        return FacePartNetwork(
            landmark_spec(_narrowed(job.model, FacePartArchitecture)), job.model.pretrained
        )
    network = load_network(parent)
    assert isinstance(network, FacePartNetwork)
    return network


def _continuing(job: Any, start: Checkpoint) -> Any:
    """With the architecture that the checkpoint brings, whatever the experiment's own is."""
    return replace(job, model=replace(job.model, **start.spec.architecture))


def _narrowed(settings: Any, kind: type[T]) -> T:
    return kind(**{field.name: getattr(settings, field.name) for field in fields(kind)})  # type: ignore[arg-type]


def _learnable_aus(faces: FaceSet) -> list[str]:
    """Those with both answers among the training labels. The model leaves the others empty."""
    labels = faces.labels(faces.rows("train"), faces.aus)
    aus = [
        au
        for au, column in zip(faces.aus, labels.T, strict=True)
        if (column == 0).any() and (column == 1).any()
    ]
    if not aus:
        raise OccawareError(
            "no AU column has both a 1 and a 0 in the training split, so there is nothing to learn"
        )
    for split in ("val", "test"):
        if not (faces.labels(faces.rows(split), aus) == 1).any():
            raise OccawareError(
                f"the {split} split has no face with an AU present; add faces or choose other splits"
            )
    return aus


def _require_landmarks(faces: FaceSet) -> None:
    for split in ("train", "val"):
        rows = faces.rows(split)
        if not np.any(faces.read(rows[:: max(1, len(rows) // 64)])["labelled"]):
            raise OccawareError(
                f"the face part model needs landmark columns (x_0 ... y_67) in the {split} split"
            )
