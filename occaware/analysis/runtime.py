"""Opening a model in ONNX Runtime."""

import os
from pathlib import Path

# It reports to Microsoft unless told not to, and its first event is made on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime  # noqa: E402


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """Threads may share it. Each run takes one core: these networks are too small to split."""
    onnxruntime.disable_telemetry_events()  # for a program that imported it before us
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
