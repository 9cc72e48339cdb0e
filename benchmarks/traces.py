"""How steady the answers in video are, and whether ids hold one person."""

import time
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.measuring import tiled_video
from occaware import Analyzer
from occaware.analysis.steadying import Steadier
from occaware.media.images import read_image
from occaware.media.opencv import cv2
from occaware.media.video import VideoWriter

RATE, SHORT = 30, 0.2


def runs_of(table):
    """Per face and AU but AU43: the seconds and answer of each run, and whether it ends by a change."""
    for _, face in table.groupby(["input", "face_id"]):
        times = face["timestamp"].to_numpy()
        times = np.append(times, times[-1] + np.median(np.diff(times)))
        for name, column in face.filter(like="_present").drop(columns="AU43_present").items():
            answers = column.fillna(-1).to_numpy()
            bounds = np.flatnonzero(np.diff(answers, prepend=9, append=9))
            for first, end in zip(bounds, bounds[1:], strict=False):
                yield name, times[end] - times[first], answers[first], end < len(answers)


def still_faces(photos, path):
    """Twelve photos, with sensor noise and a slight sway, for five seconds."""
    random, writer = np.random.default_rng(0), VideoWriter(path)
    tiles = [cv2.resize(photo, (320, 320), interpolation=cv2.INTER_AREA) for photo in photos]
    picture = np.vstack([np.hstack(tiles[row : row + 4]) for row in (0, 4, 8)])
    for frame in range(5 * RATE):
        sway = np.array([[1, 0, 3 * np.sin(frame / 11)], [0, 1, 2 * np.cos(frame / 17)]])
        moved = cv2.warpAffine(picture, sway, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        noise = 3 * random.standard_normal(picture.shape, np.float32)
        writer.write((moved + noise).clip(0, 255).astype(np.uint8), frame / RATE)
    writer.close()
    return path


def ids_of(analyzer, photos):
    """Of each photo, when they are shown in turn for three frames."""
    session = analyzer.session()
    frames = [photo for photo in photos for _ in range(3)]
    return np.array([session.process(f, i / RATE)["face_id"][0] for i, f in enumerate(frames)])[::3]


def share_of_smoothing(analyzer, video):
    """Of the CPU time that the video takes."""
    steady, times = Steadier.__call__, []

    def timed(*arguments):
        start = time.thread_time()
        answers = steady(*arguments)
        times.append(time.thread_time() - start)
        return answers

    start = time.process_time()
    with patch.object(Steadier, "__call__", timed):
        analyzer.analyze(video)
    return sum(times) / (time.process_time() - start)


def run(material, scratch, options):
    analyzer = Analyzer()
    neutral, smiling = (
        [read_image(path) for path in sorted(material.glob(f"data/london/*_{pose}.jpg"))]
        for pose in ("neutral", "smiling")
    )
    for first in range(0, 48, 12):
        table = analyzer.analyze(still_faces(neutral[first : first + 12], scratch / "still.mp4"))
        answers = table.filter(like="_present").fillna(-1).groupby(table["face_id"])
        print(
            f"Still faces {first} to {first + 11}: {(answers.diff().abs() > 0).sum().sum()} changes of answer"
        )

    clips = sorted(path for path in material.glob("data/clips/*") if path.suffix != ".gif")
    runs = pd.DataFrame(runs_of(analyzer.analyze(clips)), columns=["AU", "seconds", "answer", "changed"])
    for name, some in {"All runs": runs, "Runs of 1": runs[runs["answer"] == 1]}.items():
        short = (some["seconds"] < SHORT - 1e-3).mean()
        print(f"{name} in the real clips: {short:.1%} of {len(some)} are short")
    toggles = runs[runs["changed"] & (runs["answer"] < 0)].groupby("AU").size()
    print(f'Spells of "cannot tell" that end, for the worst AU: {toggles.max() if len(toggles) else 0}')

    order = np.concatenate([np.random.default_rng(seed).permutation(len(neutral)) for seed in range(6)])
    missed = (np.diff(ids_of(analyzer, [neutral[i] for i in order])) == 0)[np.diff(order) != 0]
    print(f"Cuts between two people that kept the id: {missed.sum()} of {len(missed)}")
    split = [np.ptp(ids_of(analyzer, pair)) > 0 for pair in zip(neutral, smiling, strict=True)]
    print(f"Cuts from a person's neutral photo to their smile that changed it: {sum(split)} of {len(split)}")

    for name, shape in {"one face": (900,), "30 faces": (120, 6, 5)}.items():
        share = share_of_smoothing(analyzer, tiled_video(material, scratch / "tiled.mp4", *shape))
        print(f"Smoothing, {name}: {share:.1%} of the CPU time")
