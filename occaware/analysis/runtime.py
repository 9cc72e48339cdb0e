"""Opening an exported model in ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from occaware.core.errors import OccawareError, first_line, require_choice
from occaware.core.spec import HEADER_KEY, ModelSpec

# It reports to Microsoft unless told not to, and its first event is made on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime  # noqa: E402

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# Batches and pictures change in size, and by default cuDNN times every algorithm for each new one.
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


def open_model(
    path: Path, device: str, tasks: Sequence[str]
) -> tuple[onnxruntime.InferenceSession, ModelSpec]:
    """Threads may share the session. Each run takes one core: these networks are too small to split."""
    providers = _providers(device)
    onnxruntime.disable_telemetry_events()  # for a program that imported it before us
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(path, options, providers, enable_fallback=False)
        header = json.loads(session.get_modelmeta().custom_metadata_map.get(HEADER_KEY, "null"))
    except Exception as error:  # ONNX Runtime's errors share no base class
        problem = "cannot be opened on the GPU" if device == "cuda" else "is not a usable ONNX model"
        raise OccawareError(f"{path}: {problem} ({first_line(error)})") from None
    if device == "cuda" and _CUDA not in session.get_providers():  # it goes on with the CPU
        raise OccawareError("device is cuda, but ONNX Runtime cannot start CUDA: no GPU, driver or cuDNN")
    spec = ModelSpec.from_header(header, path)
    if spec.task not in tasks:
        raise OccawareError(f"{path}: holds a model for {spec.task}, where {tasks[0]} is needed")
    return session, spec


def _providers(device: str) -> list[str | tuple[str, dict[str, str]]]:
    require_choice("device", device, ("cpu", "cuda"))
    if device == "cpu":
        return [_CPU]
    if _CUDA not in onnxruntime.get_available_providers():
        raise OccawareError(
            "device is cuda, but this ONNX Runtime has no CUDA support; install occaware's `cuda` extra, "
            "then `pip install --force-reinstall --no-deps onnxruntime-gpu`"
        )
    onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
    return [(_CUDA, _CUDA_OPTIONS), _CPU]
