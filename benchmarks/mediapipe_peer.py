"""The peer, run by its own Python: MODEL INPUT [COLUMNS ROWS]. Prints faces found and seconds taken.

It gets its best case: video mode, a tile per face, two threads, and decoding overlapped.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

model, source = sys.argv[1], Path(sys.argv[2])
columns, rows = map(int, sys.argv[3:] or (1, 1))
pool = ThreadPoolExecutor(2)


def landmarker(mode):
    options = vision.FaceLandmarkerOptions(BaseOptions(model), mode, output_face_blendshapes=True)
    return vision.FaceLandmarker.create_from_options(options)


def image(bgr):
    return mp.Image(mp.ImageFormat.SRGB, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))


def in_photos(reader, files):
    return sum(len(reader.detect(image(cv2.imread(str(file)))).face_blendshapes) for file in files)


def in_tile(reader, tile, milliseconds):
    return len(reader.detect_for_video(image(tile), milliseconds).face_blendshapes)


if source.suffix == ".mp4":
    readers = [landmarker(vision.RunningMode.VIDEO) for _ in range(columns * rows)]
    start, capture, faces, pending = time.perf_counter(), cv2.VideoCapture(str(source)), 0, []
    while (frame := capture.read()[1]) is not None:
        faces += sum(task.result() for task in pending)
        tiles = [tile for row in np.vsplit(frame, rows) for tile in np.hsplit(row, columns)]
        now = round(capture.get(cv2.CAP_PROP_POS_MSEC))
        pending = [pool.submit(in_tile, *pair, now) for pair in zip(readers, tiles, strict=True)]
    faces += sum(task.result() for task in pending)
else:
    shares = [sorted(source.iterdir())[i::2] for i in (0, 1)] if source.is_dir() else [[source]]
    readers = [landmarker(vision.RunningMode.IMAGE) for _ in shares]
    start = time.perf_counter()
    faces = sum(pool.map(in_photos, readers, shares))
print(faces, time.perf_counter() - start)
