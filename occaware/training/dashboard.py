"""Weights & Biases: one run per job, offline unless asked, and no faces unless asked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from pytorch_lightning.loggers import WandbLogger

from occaware.core.errors import OccawareError, first_line
from occaware.reports.results import Results
from occaware.training.jobs import Job
from occaware.training.run_folder import is_first_process


@contextmanager
def _environment_variable(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@contextmanager
def dashboard(job: Job, folder: Path, experiment: str) -> Iterator[WandbLogger | None]:
    if job.logger.mode == "disabled" or not is_first_process():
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
        # Tables would wait for their upload in the home folder, and an offline run's for ever.
        with _environment_variable("WANDB_DATA_DIR", str(folder / "wandb")):
            yield WandbLogger(experiment=run)
        exit_code = 0
    finally:
        run.finish(exit_code)  # or a sweep's next job would write into this run


def log_results(logger: WandbLogger, results: Results, log_faces: bool) -> None:
    import wandb

    run = logger.experiment
    figures = pd.json_normalize({"test": results.metrics["conditions"]}, sep="/").iloc[0].dropna()
    run.summary.update(figures.to_dict())
    for block in results.page.blocks:
        if block.table is not None:
            table = block.table.reset_index()
            run.log({f"tables/{block.title}": wandb.Table(dataframe=table.rename(columns=str))})
        if block.picture is not None and (log_faces or not block.shows_faces):
            run.log({f"figures/{block.title}": wandb.Image(block.picture)})
