"""A checkpoint as one ONNX model, from chips to landmarks and AU logits."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from occaware.action_units.network import AUNetwork, load_au_network
from occaware.checkpoint import FORMAT_VERSION, HEADER_KEY, Checkpoint
from occaware.errors import OccawareError
from occaware.face_parts.loading import load_face_parts
from occaware.faces.chips import CHIP_SIZE
from occaware.storage import atomic_path

_OUTPUTS = ["landmarks", "sigma", "visibility", "confidence", "logits"]


class ChipNetwork(nn.Module):
    """The interface that `faces.chip_model.ChipModel` expects."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        if checkpoint.header["task"] == "motion":
            raise OccawareError("a motion checkpoint holds SVMs, not a network to export")
        has_aus = checkpoint.header["task"] == "action_units"
        self.network = load_au_network(checkpoint) if has_aus else load_face_parts(checkpoint)

    def forward(self, chips: Tensor) -> tuple[Tensor, ...]:
        result = self.network(chips.permute(0, 3, 1, 2).float() / 255)
        *logits, found = result if isinstance(self.network, AUNetwork) else (result,)
        return (
            found.points,
            found.sigma,
            found.visibility_logits.sigmoid(),
            found.confidence_logit.sigmoid(),
            *logits,
        )


def public_header(checkpoint: Checkpoint) -> dict[str, object]:
    """Without the job's settings, which name paths on the machine that trained it."""
    return {
        **{key: value for key, value in checkpoint.header.items() if key != "job"},
        "format": FORMAT_VERSION,
    }


def export_onnx(checkpoint: Checkpoint, path: Path, half: bool = False) -> None:
    """`half` stores the weights as float16; they are still computed in float32."""
    network, example = (
        ChipNetwork(checkpoint).eval(),
        torch.zeros(3, CHIP_SIZE, CHIP_SIZE, 3, dtype=torch.uint8),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["chips"],
            output_names=_OUTPUTS[: len(network(example))],
            dynamic_shapes=({0: torch.export.Dim("faces")},),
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
    onnx.helper.set_model_props(model, {HEADER_KEY: json.dumps(public_header(checkpoint))})
    with atomic_path(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _store_as_half(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 4096:
            name, stored = tensor.name, f"{tensor.name}_half"
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), stored))
            graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
