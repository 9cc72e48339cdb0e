"""Evaluating a network's checkpoint, on its own data or another set."""

from pathlib import Path

from occaware.data.sources import load_faces
from occaware.media.storage import checkpoint_path, file_stamp
from occaware.models.checkpoint import Checkpoint
from occaware.training.evaluation.evaluator import Evaluator
from occaware.training.jobs import EvaluationJob
from occaware.training.running import run_job


def evaluate(job: EvaluationJob, checkpoint: Checkpoint) -> Path:
    faces = load_faces(job.data)
    evaluator = Evaluator(faces, job.split, job.occlusion, job.group_by, job.trainer.device)
    sources: list[object] = [
        file_stamp(checkpoint_path(job.ckpt)),
        faces.fingerprint(checkpoint.spec.outputs),
    ]
    return run_job(job, sources, lambda folder, logger: evaluator.score(checkpoint))
