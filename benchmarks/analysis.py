"""Prediction beside MediaPipe Face Landmarker. Our side writes its table as CSV; the peer writes nothing."""

import shutil
import subprocess
import time
from pathlib import Path

import pandas as pd

from benchmarks.measuring import OCCAWARE, process, tiled_video
from occaware import Analyzer
from occaware.analysis.inputs import list_sources
from occaware.analysis.job_output import JobOutput

ROUNDS = 5  # taken in turns, since a shared machine's speed drifts
LECTURE_FRAMES = 120


def run(material, scratch, options):
    london, photos = sorted(material.glob("data/london/*.jpg")), scratch / "photos"
    photos.mkdir()
    for number in range(1000):
        shutil.copy(london[number % len(london)], photos / f"{number}.jpg")
    peer = options.peer and [
        options.peer,
        Path(__file__).with_name("mediapipe_peer.py"),
        material / "models/face_landmarker.task",
    ]
    analyzer, output = Analyzer(), scratch / "out.csv"

    def rates(source, *tiles):
        """Without loading the models, on either side."""
        start, used = time.perf_counter(), time.process_time()
        table = JobOutput(output)
        for piece in analyzer.stream(list_sources([source])):
            table.add(piece)
        table.finish()
        seconds, used = time.perf_counter() - start, time.process_time() - used
        row = {"seconds": seconds, "faces": pd.read_csv(output)["success"].sum()}
        row["CPU ms/face"] = 1000 * used / row["faces"]
        row["faces/s"] = row["faces"] / row["seconds"]
        if peer:
            printed = subprocess.run([*peer, source, *tiles], capture_output=True, check=True).stdout
            row["its faces"], taken = map(float, printed.split())
            row["its faces/s"] = row["its faces"] / taken
            row["ratio"] = row["faces/s"] / row["its faces/s"]
        return row

    def whole_process(source):
        row = dict(zip(("seconds", "MB"), process(*OCCAWARE, "predict", source, "-o", output), strict=True))
        if peer:
            row["its seconds"], row["its MB"] = process(*peer, source)
            row["ratio"] = row["its seconds"] / row["seconds"]
        return row

    def show(name, one_round, *arguments):
        rounds = pd.DataFrame([one_round(*arguments) for _ in range(ROUNDS)])
        print(f"\n{name}\n{rounds.agg(['median', 'min', 'max']).round(2).to_string()}", flush=True)
        return rounds

    show("Video, one face", rates, tiled_video(material, scratch / "one.mp4", 900))
    lecture = tiled_video(material, scratch / "lecture.mp4", LECTURE_FRAMES, 6, 5)
    taken = show("1080p video, 30 faces", rates, lecture, "6", "5")["seconds"].median()
    show("1,000 photos", rates, photos)
    show("One photo, whole process", whole_process, london[0])
    print(
        f"\nThe 30-face video, every frame at 30 a second: {LECTURE_FRAMES / 30 / taken:.2f} times real time"
    )
