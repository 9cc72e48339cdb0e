"""Evaluating a network's checkpoint, on its own data or another set."""

from pathlib import Path

from occaware.data.seen import Traces
from occaware.data.sources import load_faces
from occaware.media.storage import checkpoint_path, file_stamp
from occaware.models.checkpoint import Checkpoint
from occaware.training.evaluation.evaluator import Evaluator
from occaware.training.evaluation.leaks import rows_to_score, seen_by
from occaware.training.jobs import EvaluationJob
from occaware.training.running import run_job


def evaluate(job: EvaluationJob, checkpoint: Checkpoint) -> Path:
    faces = load_faces(job.data)
    seen, notes = seen_by(checkpoint, job.ckpt)
    scored = rows_to_score(job, faces, Traces.of(faces.table, faces.root), seen, notes)
    evaluator = Evaluator(faces, job, job.occlusion, scored)
    sources: list[object] = [
        file_stamp(checkpoint_path(job.ckpt)),
        faces.fingerprint(checkpoint.spec.outputs),
    ]
    if len(scored.rows) < len(faces.rows(job.split)):
        sources.append(scored.rows.tolist())
    return run_job(job, sources, lambda folder, logger: evaluator.score(checkpoint))
