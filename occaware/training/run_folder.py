"""A run's folder. It belongs to one set of settings and data, and is never overwritten."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import yaml
from filelock import FileLock, Timeout
from pytorch_lightning.utilities import rank_zero_only

from occaware.core.errors import OccawareError
from occaware.media.storage import remove_partial_files, write_text
from occaware.reports.results import METRICS, PREDICTIONS
from occaware.training.jobs import Job

_IDENTITY = ".identity"
_OURS = ("best.ckpt", "last.ckpt", "config.yaml", PREDICTIONS, "report.html", METRICS)


def is_first_process() -> bool:
    return bool(getattr(rank_zero_only, "rank", 0) == 0)


@contextmanager
def claim_folder(job: Job, name: str, identity: str) -> Iterator[Path]:
    default = Path(job.sweep_dir or "runs") / f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)}-{identity[:6]}"
    folder = Path(job.run_dir or default).absolute()
    if not is_first_process():
        yield folder
        return
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise OccawareError(f"{folder}: another process is running this job") from None
    try:
        stamp = folder / _IDENTITY
        if not (stamp.exists() and stamp.read_text() == identity):
            # A run that failed before it stored anything leaves its folder free.
            stored = [name for name in _OURS if (folder / name).exists()]
            if stored and not (stamp.exists() and stored == ["config.yaml"]):
                raise OccawareError(
                    f"{folder}: holds a run with other settings or data; choose another run_dir"
                )
            write_text(stamp, identity)
        remove_partial_files(folder)
        if not (folder / METRICS).exists():
            write_text(
                folder / "config.yaml", yaml.safe_dump(asdict(job), sort_keys=False, allow_unicode=True)
            )
        yield folder
    finally:
        lock.release()
