"""The ONNX file of a model. A user's checkpoint is exported when its training ends, or on first use."""

import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import occaware
from occaware.core.errors import OccawareError
from occaware.media.storage import WEIGHTS, cache_folder, checkpoint_path, digest, write_text

SHIPPED = "compact"


def export_path(checkpoint: str | Path | None) -> Path:
    """Where this model's ONNX file is, or will be once it is exported."""
    if checkpoint is None or checkpoint == SHIPPED:
        return WEIGHTS / f"{SHIPPED}.onnx"
    path = checkpoint_path(checkpoint)
    if path.suffix == ".onnx" or path.parent == WEIGHTS:
        return path.with_suffix(".onnx")
    return cache_folder("exports") / f"{digest(occaware.__version__, path.read_bytes())}.onnx"


def is_exported(checkpoint: str | Path | None) -> bool:
    return _is_ready(checkpoint, export_path(checkpoint))


def exported_model(checkpoint: str | Path | None, export: Callable[[Path, Path], None] | None = None) -> Path:
    """Makes a missing or damaged export, with `export(checkpoint, output)` if that is given."""
    exported = export_path(checkpoint)
    if checkpoint is not None and not _is_ready(checkpoint, exported):
        from filelock import FileLock

        with FileLock(exported.with_suffix(".lock")):  # the shards of a job all start at once
            if not _is_ready(checkpoint, exported):
                exported.unlink(missing_ok=True)
                (export or _export)(checkpoint_path(checkpoint), exported)
                write_text(exported.with_suffix(".crc"), _checksum(exported))
    return exported


def _is_ready(checkpoint: str | Path | None, exported: Path) -> bool:
    """A cached export has a checksum beside it: one with damaged weights would still load."""
    if checkpoint is None or exported.parent == WEIGHTS or exported == checkpoint_path(checkpoint):
        return exported.exists()
    stored = exported.with_suffix(".crc")
    return exported.exists() and stored.exists() and stored.read_bytes() == _checksum(exported).encode()


def _checksum(path: Path) -> str:
    return str(zlib.crc32(path.read_bytes()))


def _export(checkpoint: Path, output: Path) -> None:
    """In a process of its own, so that this one never loads torch."""
    print(
        f"Exporting {checkpoint} for prediction. This is done once, and can take a minute.", file=sys.stderr
    )
    command = [sys.executable, "-m", "occaware", "export", str(checkpoint), "-o", str(output)]
    # From the folder above this package, so that the process finds this copy of it and no user's module.
    folder = Path(occaware.__file__).parents[1]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [
            f"{checkpoint}: its export ended with code {done.returncode}"
        ]
        raise OccawareError(lines[-1].removeprefix("error: "))
