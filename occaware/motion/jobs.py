"""Training and evaluating the motion baseline."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.loggers import Logger

from occaware.core.errors import OccawareError
from occaware.core.facs import EXPRESSIONS
from occaware.data.clips import Clip
from occaware.data.seen import Seen, name_hashes
from occaware.data.settings import DataSettings
from occaware.data.sources import load_clips
from occaware.media.storage import checkpoint_path, digest, file_stamp
from occaware.models.checkpoint import Checkpoint, save_checkpoint
from occaware.motion.descriptors import Descriptors, describe_clips
from occaware.motion.module import MotionModule
from occaware.motion.page import motion_results
from occaware.motion.protocol import Design, require_enough_people
from occaware.motion.settings import LMPSettings, MotionModel, Protocol
from occaware.motion.stored import TrainedMotion
from occaware.motion.study import answers_of, cross_validate, per_expression
from occaware.motion.sweep import PUBLISHED_SET_SIZE, connected_sets
from occaware.reports.results import Results
from occaware.training.cluster import Layout
from occaware.training.evaluation.leaks import describe_overlap
from occaware.training.jobs import EvaluationJob, TrainingJob
from occaware.training.processes import ProcessCallback
from occaware.training.running import run_job
from occaware.training.trainer import create_trainer, run_trainer

_DRAWN_SET_SIZE = 6
_OPTIMISTIC = (
    "Optimistic: as published, the regions were ranked on the clips that are scored, and a person can be "
    "in both training and test clips."
)


@dataclass
class MotionJob(TrainingJob):
    model: MotionModel
    protocol: Protocol


def design_of(clips: list[Clip], protocol: Protocol, seed: int) -> Design:
    labels = np.array([EXPRESSIONS.index(clip.expression) for clip in clips])
    people = np.array([clip.subject for clip in clips])
    require_enough_people(labels, people, protocol.folds)
    return Design(labels, people, protocol, seed)


def _describe(clips: list[Clip], data: DataSettings, lmp: LMPSettings) -> Descriptors:
    return describe_clips(clips, "none" if data.format == "drawn" else data.detector, lmp)


def _clip_ids(clips: list[Clip]) -> list[str]:
    """By size, not by path or date, so that a copy of the training data is still recognised."""
    return [
        digest(c.name, c.subject, c.expression, [(file_stamp(f) or (0,))[0] for f in c.files]) for c in clips
    ]


def _fingerprint(descriptors: Descriptors) -> str:
    return digest(*(values.tobytes() for values in vars(descriptors).values()))


def _seen(clips: list[Clip]) -> Seen:
    people = np.unique(name_hashes(clip.subject for clip in clips))
    return Seen(people, people[:0])


def _unseen_clips(
    job: EvaluationJob, checkpoint: Checkpoint, clips: list[Clip]
) -> tuple[list[Clip], list[str]]:
    """Those of people that the model was not trained on, and a note on the others."""
    if checkpoint.seen is None:
        return clips, [f"{job.ckpt} has no record of whom it saw: training people may be scored."]
    people, keep = pd.Series([clip.subject for clip in clips]), job.seen_people == "keep"
    known = np.isin(name_hashes(people), checkpoint.seen.trained)
    notes = describe_overlap(people, known, keep)
    return [clip for clip, seen in zip(clips, known, strict=True) if keep or not seen], notes


def _study(
    checkpoint: Checkpoint, clips: list[Clip], descriptors: Descriptors, answers: pd.DataFrame | None = None
) -> Results:
    """`answers` are the cross-validation's, where it has been run already."""
    trained, job = TrainedMotion.load(checkpoint), checkpoint.job
    size = checkpoint.spec.architecture["max_set_size"]
    assert job is not None
    design = design_of(clips, Protocol(**job["protocol"]), job["seed"])
    if answers is None:
        answers = cross_validate(descriptors, design, trained.weights, job["model"]["regions"])
    results = motion_results(
        answers, clips, descriptors.picked, trained, per_expression(descriptors, design, trained.weights)
    )
    results.metrics["optimistic"] = design.protocol.optimistic
    if design.protocol.optimistic:
        results.page.notes.append(_OPTIMISTIC)
    if size < PUBLISHED_SET_SIZE:
        results.page.notes.append(
            f"Reduced to save time: the sweep scored the {len(connected_sets(size)):,} sets of up to "
            f"{size} regions, not all 21,294 (model.max_set_size={PUBLISHED_SET_SIZE})."
        )
    return results


def train_motion(job: MotionJob) -> Path:
    if job.init_from or job.group_by:
        raise OccawareError("the motion baseline takes neither init_from nor group_by")
    clips = load_clips(job.data)
    design = design_of(clips, job.protocol, job.seed)
    descriptors = _describe(clips, job.data, job.model.lmp)
    size = job.model.max_set_size or (_DRAWN_SET_SIZE if job.data.format == "drawn" else PUBLISHED_SET_SIZE)

    def work(folder: Path, logger: Logger | None) -> Results:
        module = MotionModule(descriptors, design, job.model, size)
        cpu = replace(job.trainer, accelerator="cpu", precision="32-true")
        callbacks = [ProcessCallback(), TQDMProgressBar()]
        print("Training on the CPU.", flush=True)
        run_trainer(
            create_trainer(
                cpu, Layout(), folder, logger, max_epochs=1, enable_checkpointing=False, callbacks=callbacks
            ),
            module,
        )
        checkpoint = module.trained.checkpoint(size, job.settings(), _clip_ids(clips))
        checkpoint = replace(checkpoint, seen=_seen(clips))
        for name in ("best.ckpt", "last.ckpt"):
            save_checkpoint(folder / name, checkpoint)
        return _study(checkpoint, clips, descriptors, module.answers)

    return run_job(job, [_clip_ids(clips), _fingerprint(descriptors)], work)


def evaluate_motion(job: EvaluationJob, checkpoint: Checkpoint) -> Path:
    """On its own clips, the cross-validation again; on others, the model that was kept."""
    clips, trained = load_clips(job.data), TrainedMotion.load(checkpoint)
    ids, trained_on = _clip_ids(clips), list(checkpoint.clips)
    own = ids == trained_on and checkpoint.job is not None
    if not own and (shared := [clip for clip, name in zip(clips, ids, strict=True) if name in trained_on]):
        raise OccawareError(
            f"the model was trained on {shared[0].name}; evaluate on all of its own clips, or on none"
        )
    clips, notes = (clips, []) if own else _unseen_clips(job, checkpoint, clips)
    descriptors = _describe(clips, job.data, trained.lmp)

    def work(folder: Path, logger: Logger | None) -> Results:
        if own:
            return _study(checkpoint, clips, descriptors)
        rows = np.arange(len(clips))
        answers = pd.concat(
            answers_of(name, models, descriptors, rows) for name, models in trained.methods.items()
        )
        results = motion_results(answers, clips, descriptors.picked, trained, None)
        results.metrics["leak_notes"] = notes
        results.page.notes += notes
        return results

    stamp = file_stamp(checkpoint_path(job.ckpt))
    return run_job(job, [stamp, ids, _fingerprint(descriptors)], work)
