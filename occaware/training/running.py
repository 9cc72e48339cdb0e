"""What every training and evaluation job does around its own work."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path

from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning.loggers import Logger

from occaware.media.storage import digest
from occaware.reports.results import METRICS, SUMMARY, Results
from occaware.training.cluster import is_first_process, slurm_tasks
from occaware.training.dashboard import dashboard, log_results
from occaware.training.hardware import tune_cpu
from occaware.training.jobs import EvaluationJob, Job, NetworkJob, TrainingJob
from occaware.training.run_folder import RunFolder

_DRAWN = "These are drawn faces: the figures show that the code works, not how it does on real people."


def set_up_libraries() -> None:
    tune_cpu()
    for name in (
        "pytorch_lightning",
        "lightning_fabric",
        "timm",
        "huggingface_hub",
        "torch.utils.flop_counter",
    ):
        logging.getLogger(name).setLevel(logging.ERROR)
    # Advice on loader workers and frozen modules, both of which are deliberate here.
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", r".*isinstance\(treespec, LeafSpec\)")  # inside Lightning


def run_job(
    job: Job,
    sources: list[object],
    work: Callable[[Path, Logger | None], Results | None],
    resolved: Job | None = None,
) -> Path:
    """Runs `work` in the job's folder, unless it finished there before, and prints its summary.

    `sources` are fingerprints of what the job reads. `resolved` has the settings that take effect,
    where those asked for do not.
    """
    identity, job = digest(job.identity(), *sources), resolved or job
    experiment = job.name if isinstance(job, TrainingJob) else "evaluation"
    name = f"{experiment}-seed{job.seed}" if isinstance(job, TrainingJob) else experiment
    cutouts = job.occlusion.files() if isinstance(job, NetworkJob | EvaluationJob) else []
    run = RunFolder(job, name, identity, cutouts)
    folder, in_parallel = run.path, isinstance(job, NetworkJob)
    if in_parallel and not is_first_process():
        if not (folder / METRICS).exists():
            work(folder, None)
        return folder
    # Of Slurm's several tasks, one does a job that needs only one, and the others find it finished.
    with run.claim(wait=not in_parallel and slurm_tasks() > 1):
        if (folder / METRICS).exists():
            print(f"This job already finished in {folder}; its results stand.")
        else:
            with dashboard(job, folder, experiment) as logger:
                if results := work(folder, logger):
                    results.metrics["data_notes"] = [_DRAWN] if job.data.format == "drawn" else []
                    results.page.notes[:0] = results.metrics["data_notes"]
                    results.page.title += f" ({experiment})"
                    results.write(folder)
                    if logger:
                        log_results(logger, results, job.logger)
        print(f"\n{(folder / SUMMARY).read_text(encoding='utf-8')}\nRun folder: {folder}")
    return folder
