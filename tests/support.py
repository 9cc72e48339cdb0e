import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import onnx

from occaware.core.alignment import CHIP_FACE
from occaware.core.calibration import Calibration
from occaware.core.faces import LANDMARK_OUTPUTS
from occaware.core.spec import ModelSpec

ROOT = Path(__file__).parents[1]
TINY = [
    *("model.backbone=test_resnet", "model.pretrained=false", "model.hidden=16", "data.people=20"),
    *("recipe.epochs=2", "recipe.batch_size=16", "recipe.frozen_stages=0", "occlusion.variants=5"),
    *("recipe.occluders=[none,mask]", "logger=none", "trainer.accelerator=cpu", "trainer.export=false"),
]
DESIGNS = {  # each has a training step of its own
    "default": TINY,
    "sigma": [*TINY, "recipe.gate=sigma"],
    "context": [*TINY, "experiment=gated_context"],
    "compact": [*TINY, "experiment=compact"],
    "fine-tuning": ["init_from=compact", "data.people=20", "occlusion.variants=5", "logger=none"],
    "face_parts": [
        *(s for s in TINY if "hidden" not in s),
        "experiment=face_parts",
        "data.extra_drawn_people=0",
    ],
}
KNOWN_AUS = [f"AU{n:02d}" for n in (1, 2, 4, 5, 6, 12, 17, 25, 26, 43)]


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def start(*arguments, **options):
    command = [sys.executable, "-m", "occaware", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def finish(*arguments, **options):
    with start(*arguments, **options) as process:
        output = process.communicate()[0]
    return process.returncode, output


def write_video(path, frames, times=None, rate=10, codec="libx264", rotation=0):
    frames = list(frames)
    times = np.arange(len(frames)) / float(rate) if times is None else times
    with av.open(str(path), "w") as container:
        options = {"crf": "12", "preset": "ultrafast", "bf": "0"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.time_base = tick = (
            Fraction(1, rate) if path.suffix == ".avi" else Fraction(1, 30_000)
        )
        if rotation:
            stream.set_display_rotation(rotation)
        for image, seconds in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = round(seconds / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def scene(photo, *lefts, width=640):
    """A grey frame with the photo pasted at each of these x positions."""
    frame = np.full((photo.shape[0], width, 3), 110, np.uint8)
    for left in lefts:
        frame[:, left : left + photo.shape[1]] = photo[:, : width - left]
    return frame


def au_spec(*extra_outputs, aus=("AU01", "AU12"), **changes):
    outputs, calibration = (*LANDMARK_OUTPUTS, "logits", *extra_outputs), Calibration.unfitted(True, len(aus))
    return ModelSpec("action_units", "fixed", {}, outputs, aus=aus, calibration=calibration, **changes)


def mean_face_outputs(**changes):
    """Of one frontal, wholly visible face that shows the second of two AUs."""
    outputs = {
        "landmarks": [CHIP_FACE],
        "sigma": np.full((1, 70), 0.01),
        "visibility": np.ones((1, 70)),
        "confidence": [1],
        "logits": [[-3, 3]],
    }
    return {name: np.array(values, np.float32) for name, values in (outputs | changes).items()}


def write_fixed_model(path, spec, outputs, size=None):
    """An ONNX model that gives these outputs for every chip."""
    size, node = size or spec.chip.size, onnx.helper.make_node
    nodes = [node("Shape", ["chips"], ["count"], end=1)]
    constants, results = [], []
    for name, values in outputs.items():
        constants.append(onnx.numpy_helper.from_array(values, f"{name}_once"))
        constants.append(onnx.numpy_helper.from_array(np.array(values.shape[1:], np.int64), f"{name}_rest"))
        nodes.append(node("Concat", ["count", f"{name}_rest"], [f"{name}_shape"], axis=0))
        nodes.append(node("Expand", [f"{name}_once", f"{name}_shape"], [name]))
        results.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    chips = onnx.helper.make_tensor_value_info("chips", onnx.TensorProto.UINT8, ["faces", size, size, 3])
    graph = onnx.helper.make_graph(nodes, "fixed", [chips], results, constants)
    model = onnx.helper.make_model(graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 18)])
    onnx.helper.set_model_props(model, {"occaware": json.dumps(spec.to_header())})
    onnx.save(model, path)
    return path
