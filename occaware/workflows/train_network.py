"""Training the face part model or an AU model, then testing its best checkpoint."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from pytorch_lightning.loggers import Logger

from occaware.action_units.module import AUModule
from occaware.action_units.network import AUArchitecture, AUNetwork, load_au_network
from occaware.checkpoint import Checkpoint, checkpoint_path, load_checkpoint
from occaware.data.sources import load_training_faces
from occaware.data.store import FaceSet
from occaware.errors import OccawareError
from occaware.evaluation.figures import history_block
from occaware.evaluation.results import Results
from occaware.face_parts.loading import FACE_ALIGNMENT, load_face_parts, trained_source
from occaware.face_parts.module import FacePartModule
from occaware.face_parts.network import FacePartArchitecture, FacePartNetwork
from occaware.storage import digest
from occaware.training.module import Course
from occaware.training.trainer import fit
from occaware.workflows.jobs import AUJob, FacePartJob
from occaware.workflows.prepare import describe_faces
from occaware.workflows.run_folder import is_first_process
from occaware.workflows.running import run_job
from occaware.workflows.scoring import Exam, score_checkpoint

T = TypeVar("T")
_SHIPPED_PARTS = "face_parts"


def train_network(job: AUJob | FacePartJob) -> Path:
    start = load_checkpoint(job.init_from, job.task) if job.init_from else None
    resolved = _continuing(job, start) if start else job
    faces = load_training_faces(job.data)
    if is_first_process():
        print(describe_faces(faces))
    exam = Exam(faces, job.split, job.occlusion, job.group_by, job.trainer.device)
    course = Course(faces, job.occlusion, job.recipe, job.seed, resolved.settings())

    def work(folder: Path, logger: Logger | None) -> Results | None:
        torch.manual_seed(job.seed)
        module: AUModule | FacePartModule
        if isinstance(job, AUJob):
            aus, model = _learnable_aus(faces), job.model
            if start:
                network = load_au_network(start).with_aus(aus)
                if model.face_parts:
                    network.use_source(trained_source(model.face_parts))
            else:
                network = AUNetwork(
                    _narrowed(model, AUArchitecture),
                    aus,
                    trained_source(model.face_parts or _SHIPPED_PARTS),
                    model.pretrained,
                )
            module = AUModule(network, course, model)
        else:
            _require_landmarks(faces)
            architecture = _narrowed(job.model, FacePartArchitecture)
            parts = load_face_parts(start) if start else FacePartNetwork(architecture, job.model.pretrained)
            module = FacePartModule(parts, course)
        history = fit(module.train(), job.trainer, folder, logger)
        if not is_first_process():
            return None
        results = score_checkpoint(load_checkpoint(folder / "best.ckpt"), exam)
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


def _continuing(job: Any, start: Checkpoint) -> Any:
    """With the architecture that the checkpoint brings, whatever the experiment's own is."""
    return replace(job, model=replace(job.model, **start.header["architecture"]))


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
