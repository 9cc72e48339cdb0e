"""A run's folder. It belongs to one set of settings and data, and is never overwritten."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from occaware.core.errors import OccawareError
from occaware.media.storage import digest, remove_partial_files, write_text
from occaware.reports.results import METRICS, PREDICTIONS, SUMMARY
from occaware.training.jobs import Job

CONFIG = "config.yaml"
_IDENTITY = ".identity"
_OURS = ("best.ckpt", "last.ckpt", CONFIG, PREDICTIONS, "report.html", SUMMARY, METRICS)


def read_config(folder: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load((folder / CONFIG).read_bytes())
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise OccawareError(f"{folder / CONFIG}: is damaged, or not the settings of a run")
    return settings


def _stamp(folder: Path) -> str | None:
    path = folder / _IDENTITY
    return path.read_text(errors="replace") if path.is_file() else None


class RunFolder:
    def __init__(self, job: Job, name: str, identity: str, cutouts: Sequence[Path]) -> None:
        """`identity` is a digest of the job's settings and of all that it reads, but for its `cutouts`."""
        self._job, self._bare, self._cutouts = job, identity, cutouts
        contents = [digest(path.read_bytes()) for path in cutouts]
        self._identity = digest(identity, contents) if cutouts else identity
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        bare, whole = (Path(job.sweep_dir or "runs", f"{stem}-{i[:6]}") for i in (identity, self._identity))
        self.path = Path(job.run_dir or (bare if self._is_this_jobs(bare) else whole)).absolute()

    def _is_this_jobs(self, folder: Path) -> bool:
        if (stamp := _stamp(folder)) != self._bare:
            return stamp == self._identity
        # Releases up to 0.2.0 left the cut-outs out of the stamp, so their dates have to tell.
        begun = (folder / _IDENTITY).stat().st_mtime
        return all(path.stat().st_mtime <= begun for path in self._cutouts)

    @contextmanager
    def claim(self, wait: bool) -> Iterator[None]:
        """If another process has the folder, this one waits for it, or fails."""
        folder = self.path
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise OccawareError(f"{folder}: another process is running this job") from None
        try:
            self._require_free()
            remove_partial_files(folder)
            if not (folder / METRICS).exists():
                write_text(folder / _IDENTITY, self._identity)
                settings = yaml.safe_dump(asdict(self._job), sort_keys=False, allow_unicode=True)
                write_text(folder / CONFIG, settings)
            yield
        finally:
            lock.release()

    def _require_free(self) -> None:
        folder = self.path
        stored = [name for name in _OURS if (folder / name).exists()]
        if not stored or self._is_this_jobs(folder):
            return
        if _stamp(folder) is None:
            raise OccawareError(f"{folder}: is no run folder, and has a {stored[0]}; choose another run_dir")
        if stored != [CONFIG]:  # a run that failed before it stored anything leaves its folder free
            raise OccawareError(f"{folder}: holds a run with other settings or data; choose another run_dir")
