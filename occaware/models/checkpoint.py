"""The checkpoint format: tensors, and a header of plain values that describes them."""

import json
import pickle
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from occaware.core.errors import OccawareError
from occaware.core.spec import HEADER_KEY, ModelSpec
from occaware.data.seen import Seen
from occaware.media.storage import atomic_path, checkpoint_path


@dataclass(frozen=True)
class Checkpoint:
    spec: ModelSpec
    tensors: dict[str, torch.Tensor]
    job: dict[str, Any] | None = None  # the run's settings, which name paths on the machine that trained it
    clips: tuple[str, ...] = ()  # ids of those that a motion model was trained on
    seen: Seen | None = None

    def contents(self) -> dict[str, Any]:
        header = self.spec.to_header() | {"job": self.job, "clips": list(self.clips)}
        seen = self.seen and {name: torch.from_numpy(hashes) for name, hashes in vars(self.seen).items()}
        return {HEADER_KEY: header, "tensors": self.tensors, "seen": seen}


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
    except RuntimeError, EOFError, KeyError, ValueError:
        raise OccawareError(f"{path}: is damaged, or not an occaware checkpoint") from None


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """A safetensors file is for handing on, so it says nothing of whom the model saw."""
    if path.suffix == ".safetensors":
        header = replace(checkpoint, clips=()).contents()[HEADER_KEY]
        tensors = {name: tensor.contiguous() for name, tensor in checkpoint.tensors.items()}
        with atomic_path(path) as partial:
            partial.write_bytes(save(tensors, {HEADER_KEY: json.dumps(header)}))
    else:
        write_torch_file(path, checkpoint.contents())


def load_checkpoint(name: str | Path, task: str | None = None) -> Checkpoint:
    """Reads tensors and plain values only: no code in the file runs, and nothing is downloaded."""
    path = checkpoint_path(name)
    contents = _read_safetensors(path) if path.suffix == ".safetensors" else read_torch_file(path)
    header = contents.get(HEADER_KEY) if isinstance(contents, dict) else None
    if not isinstance(header, dict) or not isinstance(contents.get("tensors"), dict):
        raise OccawareError(f"{path}: is not an occaware checkpoint")
    spec = ModelSpec.from_header(header, path)
    if task is not None and spec.task != task:
        raise OccawareError(f"{path}: holds a model for {spec.task}, where {task} is needed")
    record = contents.get("seen")
    seen = Seen(record["trained"].numpy(), record["tuned"].numpy()) if record else None
    return Checkpoint(spec, contents["tensors"], header.get("job"), tuple(header.get("clips", ())), seen)


def _read_safetensors(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {}).get(HEADER_KEY, "null"))
            names = file.keys()
            return {HEADER_KEY: header, "tensors": {name: file.get_tensor(name) for name in names}}
    except SafetensorError, ValueError:
        raise OccawareError(f"{path}: is truncated, or not an occaware checkpoint") from None
