import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

ROOT = Path(__file__).parents[1]
TINY = [
    *("model.backbone=test_resnet", "model.pretrained=false", "model.hidden=16", "data.people=20"),
    *("recipe.epochs=2", "recipe.batch_size=16", "recipe.frozen_stages=0", "occlusion.variants=5"),
    *("recipe.occluders=[none,mask]", "logger=none", "trainer.accelerator=cpu"),
]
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
