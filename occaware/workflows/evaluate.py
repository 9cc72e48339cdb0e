"""Evaluating a checkpoint, on its own data or another set."""

from pathlib import Path

from occaware.checkpoint import Checkpoint, checkpoint_path
from occaware.data.sources import load_faces
from occaware.storage import file_stamp
from occaware.workflows.jobs import EvaluationJob
from occaware.workflows.running import run_job
from occaware.workflows.scoring import Exam, score_checkpoint


def evaluate(job: EvaluationJob, checkpoint: Checkpoint) -> Path:
    stamp = file_stamp(checkpoint_path(job.ckpt))
    if checkpoint.header["task"] == "motion":
        from occaware.workflows.motion import evaluate_motion

        return evaluate_motion(job, checkpoint, stamp)
    faces = load_faces(job.data)
    exam = Exam(faces, job.split, job.occlusion, job.group_by, job.trainer.device)
    return run_job(
        job, [stamp, faces.fingerprint()], lambda folder, logger: score_checkpoint(checkpoint, exam)
    )
