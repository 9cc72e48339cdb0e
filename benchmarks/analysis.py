"""Prediction beside MediaPipe Face Landmarker, through Python and as whole processes."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from benchmarks.measuring import OCCAWARE, process, seconds, tiled_video
from occaware import Analyzer

ROUNDS = 5  # taken in turns, since a shared machine's speed drifts


def run(material, scratch, peer):
    london, photos = sorted(material.glob("data/london/*.jpg")), scratch / "photos"
    photos.mkdir()
    for number in range(1000):
        shutil.copy(london[number % len(london)], photos / f"{number}.jpg")
    lecture = tiled_video(material, scratch / "lecture.mp4", 150, 6, 5)
    works = {
        "video, one face": (tiled_video(material, scratch / "one.mp4", 900), []),
        "1080p video, 30 faces": (lecture, ["6", "5"]),
        "1,000 photos": (photos, []),
        "one photo": (london[0], []),
    }
    script = [peer, Path(__file__).with_name("mediapipe_peer.py"), material / "models/face_landmarker.task"]
    analyzer, output = Analyzer(), scratch / "out.csv"

    def one_round(source, tiles):
        start = time.perf_counter()
        row = {"faces": analyzer.analyze(source)["success"].sum()}
        row["faces/s"] = row["faces"] / (time.perf_counter() - start)
        row["process s"], row["MB"] = process(*OCCAWARE, "predict", source, "-o", output)
        if peer:
            start = time.perf_counter()
            printed = subprocess.run([*script, source, *tiles], capture_output=True, check=True).stdout
            row["its process s"] = time.perf_counter() - start
            row["its faces"], taken = map(float, printed.split())
            row["its faces/s"] = row["its faces"] / taken
            row["ratio"] = row["faces/s"] / row["its faces/s"]
        return row

    for name, work in works.items():
        rounds = pd.DataFrame([one_round(*work) for _ in range(ROUNDS)])
        print(f"{name}, beside MediaPipe\n{rounds.agg(['median', 'min', 'max']).round(2).to_string()}")
    imports = "import torch, pytorch_lightning"
    print(f"{imports}: {process(sys.executable, '-c', imports, repeats=2)[0]:.2f} s")
    for fps in (5, 15):
        thinned = Analyzer(fps=fps)
        print(
            f"30 faces at --fps {fps}: "
            f"{5 / seconds(lambda a=thinned: a.analyze(lecture)):.1f} times real time"
        )
