"""The ONNX file of an AU model. A user's checkpoint is exported on first use, and cached."""

import sys
from pathlib import Path

from occaware import __version__
from occaware.errors import OccawareError
from occaware.storage import WEIGHTS, cache_folder, digest

SHIPPED = "compact"


class MotionCheckpointError(OccawareError):
    """The checkpoint classifies whole clips, so it gives no table of AUs."""


def exported_model(checkpoint: str | Path | None) -> Path:
    if checkpoint in (None, SHIPPED):
        return WEIGHTS / f"{SHIPPED}.onnx"
    path = Path(str(checkpoint)).expanduser()
    if path.is_file() and path.suffix == ".onnx":
        return path
    cached = (
        cache_folder("exports") / f"{digest(__version__, path.read_bytes() if path.is_file() else None)}.onnx"
    )
    if not cached.exists():
        from occaware.checkpoint import load_checkpoint

        loaded = load_checkpoint(path)
        if loaded.header["task"] != "action_units":
            error = MotionCheckpointError if loaded.header["task"] == "motion" else OccawareError
            raise error(f"{path}: holds a model for {loaded.header['task']}, not for action units")
        from occaware.action_units.export import export_onnx

        print(f"Exporting {path} for prediction. This is done once, and can take a minute.", file=sys.stderr)
        export_onnx(loaded, cached)
    return cached
