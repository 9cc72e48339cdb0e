"""Weights & Biases: one run per job, offline unless asked, and no faces unless asked."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from pytorch_lightning.loggers import WandbLogger

from occaware.core.errors import OccawareError, first_line
from occaware.media.storage import write_text
from occaware.reports.page import cell_text
from occaware.reports.results import Results
from occaware.training.jobs import Job, LoggerSettings

_STEP = "trainer/global_step"  # as Lightning logs it


def _run_id(folder: Path) -> str:
    """Kept in the run's folder, so that a resumed job carries on the same run."""
    path = folder / "wandb" / "run-id"
    if not (path.exists() and re.fullmatch(rb"[0-9a-f]{12}", path.read_bytes())):
        write_text(path, secrets.token_hex(6))
    return path.read_text()


@contextmanager
def dashboard(job: Job, folder: Path, experiment: str) -> Iterator[WandbLogger | None]:
    if job.logger.mode == "disabled":
        yield None
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # offline must mean offline
    import wandb

    try:
        run = wandb.init(
            mode="online" if job.logger.mode == "online" else "offline",
            project=job.logger.project,
            entity=job.logger.entity,
            dir=folder,
            id=_run_id(folder),
            resume="allow",
            name=folder.name,
            group=Path(job.sweep_dir).name if job.sweep_dir else experiment,
            job_type=experiment,
            config=job.settings(),
            settings=wandb.Settings(silent=True, console="off", disable_git=True, save_code=False),
        )
    except wandb.errors.Error as error:
        raise OccawareError(f"W&B cannot start: {first_line(error)}") from None
    exit_code = 1
    try:
        run.define_metric(_STEP)  # Lightning does this only for a run that it starts itself
        run.define_metric("*", step_metric=_STEP, step_sync=True)
        yield WandbLogger(experiment=run)
        exit_code = 0
    finally:
        run.finish(exit_code)  # or a sweep's next job would write into this run


def log_results(logger: WandbLogger, results: Results, settings: LoggerSettings) -> None:
    import wandb

    run, split = logger.experiment, results.metrics.get("split", "test")
    figures = pd.json_normalize({split: results.metrics["conditions"]}, sep="/").iloc[0].dropna()
    run.summary.update(figures.to_dict())
    for block in results.page.blocks:
        if block.table is not None and settings.mode == "online":
            table = block.table.reset_index()
            run.log({f"tables/{block.title}": wandb.Table(dataframe=table.rename(columns=str))})
        elif block.table is not None:
            # A `Table` is logged by an absolute path, so a copied run folder could not sync it.
            run.log({f"tables/{block.title}": wandb.Html(block.table.map(cell_text).to_html())})
        if block.picture is not None and (settings.log_faces or not block.shows_faces):
            run.log({f"figures/{block.title}": wandb.Image(block.picture)})
