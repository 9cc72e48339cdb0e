"""The checkpoint format: tensors, and a header of plain values that describes them."""

import json
import pickle
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from occaware.errors import OccawareError
from occaware.storage import WEIGHTS, atomic_path

FORMAT_VERSION = 1
HEADER_KEY = "occaware"
_HEADER_KEYS = {
    "action_units": ("architecture", "face_parts", "aus", "calibration"),
    "face_parts": ("architecture",),
    "motion": ("lmp", "clips"),
}


@dataclass(frozen=True)
class Checkpoint:
    header: dict[str, Any]
    tensors: dict[str, torch.Tensor]

    def contents(self) -> dict[str, Any]:
        return {HEADER_KEY: {**self.header, "format": FORMAT_VERSION}, "tensors": self.tensors}


def checkpoint_path(name: str | Path) -> Path:
    """A file, or the name of a shipped model such as `compact`."""
    path, shipped = Path(name).expanduser(), WEIGHTS / f"{name}.safetensors"
    if path.is_file():
        return path.resolve()
    if shipped.is_file():
        return shipped
    hint = f"; did you mean {path / 'best.ckpt'}?" if path.is_dir() else ""
    raise OccawareError(f"{name}: no such checkpoint file{hint}")


def write_torch_file(path: Path, contents: dict[str, Any]) -> None:
    # Through memory: torch's own writer reports a full disk as an obscure RuntimeError.
    buffer = BytesIO()
    torch.save(contents, buffer)
    with atomic_path(path) as partial:
        partial.write_bytes(buffer.getvalue())


def read_torch_file(path: Path) -> Any:
    if not is_zipfile(path):
        raise OccawareError(f"{path}: is truncated, or not an occaware checkpoint")
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise OccawareError(f"{path}: holds pickled code or objects, so it is not loaded") from None
    except (RuntimeError, EOFError, KeyError, ValueError):
        raise OccawareError(f"{path}: is damaged, or not an occaware checkpoint") from None


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    contents = checkpoint.contents()
    if path.suffix == ".safetensors":
        tensors = {name: tensor.contiguous() for name, tensor in checkpoint.tensors.items()}
        with atomic_path(path) as partial:
            partial.write_bytes(save(tensors, {HEADER_KEY: json.dumps(contents[HEADER_KEY])}))
    else:
        write_torch_file(path, contents)


def load_checkpoint(name: str | Path, task: str | None = None) -> Checkpoint:
    """Reads tensors and plain values only: no code in the file runs, and nothing is downloaded."""
    path = checkpoint_path(name)
    contents = _read_safetensors(path) if path.suffix == ".safetensors" else read_torch_file(path)
    header = contents.get(HEADER_KEY) if isinstance(contents, dict) else None
    if not (isinstance(header, dict) and isinstance(header.get("format"), int)):
        raise OccawareError(f"{path}: is not an occaware checkpoint")
    if header["format"] > FORMAT_VERSION:
        raise OccawareError(
            f"{path}: has format {header['format']}, newer than this release's {FORMAT_VERSION}; "
            "upgrade occaware"
        )
    if str(header.get("task")) not in _HEADER_KEYS or not isinstance(contents.get("tensors"), dict):
        raise OccawareError(f"{path}: is not an occaware checkpoint")
    if lacking := [key for key in _HEADER_KEYS[header["task"]] if key not in header]:
        raise OccawareError(f"{path}: is damaged; its header lacks {lacking[0]}")
    if task is not None and header["task"] != task:
        raise OccawareError(f"{path}: holds a model for {header['task']}, where {task} is needed")
    return Checkpoint(header, contents["tensors"])


def _read_safetensors(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {}).get(HEADER_KEY, "null"))
            names = file.keys()
            return {HEADER_KEY: header, "tensors": {name: file.get_tensor(name) for name in names}}
    except (SafetensorError, ValueError):
        raise OccawareError(f"{path}: is truncated, or not an occaware checkpoint") from None


def load_weights(network: torch.nn.Module, checkpoint: Checkpoint) -> None:
    try:
        network.load_state_dict(checkpoint.tensors)
    except RuntimeError:
        raise OccawareError("the checkpoint's tensors do not fit the architecture it names") from None
