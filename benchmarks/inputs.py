"""`occaware predict` as a whole process, on other inputs and with other outputs than `analysis` has."""

import shutil

import numpy as np
import pandas as pd

from benchmarks.measuring import OCCAWARE, process, repeated, tiled_video
from occaware.media.images import read_image, write_image
from occaware.media.opencv import cv2
from occaware.media.storage import WEIGHTS

LARGE_PHOTOS = 12
PIECE_SECONDS = 4


def run(material, scratch, options):
    def show(name, source, *arguments, output="out.csv", footage=None, **environment):
        path = scratch / output
        taken, memory = process(*OCCAWARE, "predict", source, "-o", path, *arguments, **environment)
        faces = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path)["success"].sum()
        pace = f", {footage / taken:.2f} times real time" if footage else ""
        print(f"{name}: {taken:.1f} s, {memory:.0f} MB, {faces / taken:.1f} faces a second{pace}", flush=True)

    london = sorted(material.glob("data/london/*.jpg"))
    show(f"{LARGE_PHOTOS} photos of 24 megapixels", large_photos(london[:LARGE_PHOTOS], scratch / "large"))
    if options.sets:
        show("crowds", options.sets / "crowds/images")
    video = tiled_video(material, scratch / "4k.mp4", 60, 6, 5, size=(3840, 2160))
    show("4K video, 30 faces, 4 s", repeated(video, scratch / "4k twice.mp4", 2, 2), footage=4)

    piece = tiled_video(material, scratch / "piece.mp4", 30 * PIECE_SECONDS, 6, 5)
    name = f"1080p video, 30 faces, {PIECE_SECONDS} s"
    show(name, piece, footage=PIECE_SECONDS)
    show(f"{name}, --landmarks", piece, "--landmarks", footage=PIECE_SECONDS)
    show(f"{name}, Parquet", piece, output="out.parquet", footage=PIECE_SECONDS)
    show(f"{name}, --overlay", piece, "--overlay", footage=PIECE_SECONDS)
    minute = repeated(piece, scratch / "minute.mp4", 60 // PIECE_SECONDS, PIECE_SECONDS)
    show("1080p video, 30 faces, one minute", minute, footage=60)

    own = ["--checkpoint", shutil.copy(WEIGHTS / "compact.safetensors", scratch / "own.safetensors")]
    for use in ("first", "second"):
        show(f"one photo, {use} use of a checkpoint", london[0], *own, OCCAWARE_CACHE=str(scratch / "cache"))


def large_photos(paths, folder):
    """With a sensor's grain, since a smooth enlargement would decode much faster than a real photo."""
    grain = np.random.default_rng(0).integers(0, 8, (4000, 6000, 3), np.uint8)
    for path in paths:
        wide = np.pad(read_image(path), ((0, 0), (135, 135), (0, 0)), "edge")
        write_image(folder / path.name, cv2.add(cv2.resize(wide, (6000, 4000)), grain))
    return folder
