"""Training the face part model or an AU model, then testing its best checkpoint."""

from pathlib import Path

import pandas as pd
import torch
from pytorch_lightning.loggers import Logger

from occaware.data.seen import Seen, Traces
from occaware.data.sources import load_training_faces
from occaware.data.summary import describe_faces
from occaware.media.storage import checkpoint_path, digest
from occaware.models.checkpoint import Checkpoint, load_checkpoint
from occaware.models.loading import FACE_ALIGNMENT
from occaware.models.single_pass import OPTIONAL_OUTPUTS
from occaware.reports.figures import history_block
from occaware.reports.page import Block
from occaware.reports.results import Results, condition_name
from occaware.training.cluster import is_first_process
from occaware.training.evaluation.evaluator import Evaluator
from occaware.training.evaluation.leaks import rows_to_score, seen_by
from occaware.training.jobs import FacePartJob, SinglePassJob
from occaware.training.running import run_job
from occaware.training.setup import SHIPPED_PARTS, AnyJob, continuing, create_module
from occaware.training.trainer import fit


def train_network(job: AnyJob) -> Path:
    job.trainer.layout()  # fails now, not after the data is prepared
    start = load_checkpoint(job.init_from, job.task) if job.init_from else None
    resolved = continuing(job, start) if start else job
    faces = load_training_faces(job.data)
    traces = Traces.of(faces.table, faces.root)
    inherited, notes = seen_by(start, job.init_from) if start and job.init_from else (None, [])
    seen = Seen.of(traces, faces.table["split"]).joined(inherited)
    scored = rows_to_score(job, faces, traces, seen, notes)
    if is_first_process():
        print(describe_faces(faces), *scored.notes, sep="\n")
    evaluator = Evaluator(faces, job, job.occlusion, scored)

    def work(folder: Path, logger: Logger | None) -> Results | None:
        torch.manual_seed(job.seed)
        resumed = load_checkpoint(folder / "last.ckpt") if (folder / "last.ckpt").exists() else None
        module = create_module(resolved, faces, start, resumed).train()
        module.seen = seen
        history = fit(module, job.trainer, folder, logger)
        if not is_first_process():
            return None
        results = evaluator.score(load_checkpoint(folder / "best.ckpt"))
        results.metrics["history"] = history
        if start and job.recipe.follow_parent and evaluator.shared_aus(start.spec):
            _compare_with_parent(results, evaluator, start)
        results.page.blocks.append(history_block(history))
        return results

    borrowed = (
        [job.init_from]
        if isinstance(job, FacePartJob)
        else [job.init_from, job.model.face_parts or SHIPPED_PARTS]
    )
    weights = [
        digest(checkpoint_path(name).read_bytes()) for name in borrowed if name and name != FACE_ALIGNMENT
    ]
    fingerprint = faces.fingerprint(OPTIONAL_OUTPUTS if isinstance(resolved, SinglePassJob) else ())
    return run_job(job, [fingerprint, weights], work, resolved)


def _compare_with_parent(results: Results, evaluator: Evaluator, parent: Checkpoint) -> None:
    before, after = evaluator.score(parent).metrics["conditions"], results.metrics["conditions"]
    results.metrics["parent"] = before
    aus = evaluator.shared_aus(parent.spec)
    table = {
        f"{label} {when}": {
            condition_name(name): pd.Series(scores[metric])[aus].mean() for name, scores in conditions.items()
        }
        for metric, label in (("f1", "F1"), ("pr_auc", "PR-AUC"))
        for when, conditions in (("before", before), ("after", after))
    }
    text = f"Means over the labelled AUs that both models have: {', '.join(aus)}."
    results.page.blocks.append(
        Block("Before and after fine-tuning", text, pd.DataFrame(table), headline=True)
    )
