"""Writing a checkpoint in a form to hand on: ONNX or safetensors, without the settings of its run."""

import json
import logging
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.export import Dim

from occaware.analysis.exports import exported_model
from occaware.analysis.yunet import STRIDES
from occaware.core.errors import OccawareError, require_choice
from occaware.core.spec import HEADER_KEY
from occaware.media.storage import atomic_path, checkpoint_path, refuse_overwriting, refuse_replacing
from occaware.models.checkpoint import load_checkpoint, save_checkpoint
from occaware.models.loading import load_network
from occaware.models.network import Network
from occaware.models.yunet import YuNet


class ChipNetwork(nn.Module):
    """From (n, size, size, 3) uint8 RGB chips to the outputs that the network's spec names, in order."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, chips: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(chips.permute(0, 3, 1, 2).float() / 255).named()
        return tuple(outputs[name] for name in self.network.spec.outputs)


class PictureNetwork(nn.Module):
    """From (1, height, width, 3) uint8 RGB to the detector's rows."""

    def __init__(self, network: YuNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images.permute(0, 3, 1, 2).float() / 255).rows()


def export(name: str, output: Path, half: bool) -> None:
    require_choice("the output's suffix", output.suffix, (".onnx", ".safetensors"))
    refuse_overwriting([output], [checkpoint_path(name)])
    refuse_replacing(output, _is_export, "a model of occaware's")
    checkpoint = load_checkpoint(name)
    is_motion = checkpoint.spec.task == "motion"
    if output.suffix == ".safetensors":
        # Only weight matrices: batch-norm statistics can fall outside float16's range.
        shrink = half and not is_motion
        tensors = {k: v.half() if shrink and v.ndim > 1 else v for k, v in checkpoint.tensors.items()}
        save_checkpoint(output, replace(checkpoint, tensors=tensors, job=None))
    elif is_motion:
        raise OccawareError(f"{name}: holds a model for motion, whose SVMs are no network to run as ONNX")
    else:
        export_onnx(load_network(checkpoint), output, half)
    print(f"Wrote {output}")


def _is_export(path: Path) -> bool:
    try:
        if path.suffix == ".onnx":
            return any(
                entry.key == HEADER_KEY for entry in onnx.load_from_string(path.read_bytes()).metadata_props
            )
        with safe_open(path, "pt") as file:
            return HEADER_KEY in (file.metadata() or {})
    except DecodeError, SafetensorError:
        return False


def export_for_prediction(checkpoint: Path) -> None:
    """Into the cache, where `predict` looks before it exports a checkpoint itself."""

    def here(source: Path, output: Path) -> None:
        print("Exporting the model for `occaware predict`.", flush=True)
        export_onnx(load_network(load_checkpoint(source)), output)

    exported_model(checkpoint, here)


def export_onnx(network: Network, path: Path, half: bool = False) -> None:
    """`half` stores the weights as float16; they are still computed in float32."""
    spec = network.spec
    module: nn.Module
    if isinstance(network, YuNet):
        step = STRIDES[-1]
        module, shape, names = PictureNetwork(network), (1, 3 * step, 4 * step, 3), ["images", "finds"]
        free = {1: step * Dim("rows"), 2: step * Dim("columns")}
    else:
        module, shape, names = (
            ChipNetwork(network),
            (3, spec.chip.size, spec.chip.size, 3),
            ["chips", *spec.outputs],
        )
        free = {0: Dim("faces")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            (torch.zeros(shape, dtype=torch.uint8),),
            input_names=names[:1],
            output_names=names[1:],
            dynamic_shapes=(free,),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del item.metadata_props[:]  # stack traces, with this machine's paths
    if half:
        _store_as_half(graph)
    onnx.helper.set_model_props(model, {HEADER_KEY: json.dumps(spec.to_header())})
    with atomic_path(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _store_as_half(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 4096:
            name, stored = tensor.name, f"{tensor.name}_half"
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), stored))
            graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
