"""Prediction beside MediaPipe Face Landmarker, through Python and as whole processes."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measuring import OCCAWARE, process, seconds, tiled_video
from occaware import Analyzer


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
    for name, (source, tiles) in works.items():
        start = time.perf_counter()
        faces = analyzer.analyze(source)["success"].sum()
        rate = faces / (time.perf_counter() - start)
        whole, memory = process(*OCCAWARE, "predict", source, "-o", output, repeats=5 if faces == 1 else 1)
        print(f"{name}: {faces} faces, {rate:.0f}/s in Python; process {whole:.2f} s, {memory:.0f} MB")
        if peer:
            start = time.perf_counter()
            printed = subprocess.run([*script, source, *tiles], capture_output=True, check=True).stdout
            theirs = process(*script, source, repeats=5)[0] if faces == 1 else time.perf_counter() - start
            found, taken = map(float, printed.split())
            print(f"  MediaPipe: {found:.0f} faces, {found / taken:.0f}/s; process {theirs:.2f} s")
            print(f"  ours / theirs: {rate * taken / found:.2f} in Python, {theirs / whole:.2f} as processes")
    imports = "import torch, pytorch_lightning"
    print(f"{imports}: {process(sys.executable, '-c', imports, repeats=2)[0]:.2f} s")
    for fps in (5, 15):
        thinned = Analyzer(fps=fps)
        print(
            f"30 faces at --fps {fps}: "
            f"{5 / seconds(lambda a=thinned: a.analyze(lecture)):.1f} times real time"
        )
