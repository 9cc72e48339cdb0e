"""Timing calls and whole processes, and making test footage."""

import os
import subprocess
import sys
import time

import av
import numpy as np

from occaware.media.opencv import cv2
from occaware.media.video import VideoWriter, read_video

OCCAWARE = [sys.executable, "-m", "occaware"]
# Started from a small process: Linux counts a parent's memory in its child's peak.
_WATCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def seconds(work, repeats=1):
    """The best of `repeats`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, repeats=1, **environment):
    """Seconds and peak megabytes of a whole process; the best of `repeats`."""
    runs = []
    for _ in range(repeats):
        watcher = [sys.executable, "-c", _WATCHER, *map(str, command)]
        done = subprocess.run(watcher, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            sys.exit(done.stderr)
        runs.append(tuple(map(float, done.stdout.split())))
    return min(runs)


def tiled_video(material, path, frames, columns=1, rows=1, size=(1920, 1080)):
    """The CREMA-D clips, played forwards and back at 30 frames a second: alone, or tiled to this size."""
    clips = [[f.image for f in read_video(clip)] for clip in sorted(material.glob("data/clips/*.flv"))]
    if columns * rows > 1:
        clips = [
            [cv2.resize(f[18:342], (size[0] // columns, size[1] // rows)) for f in clip] for clip in clips
        ]
    loops, writer = [clip + clip[::-1] for clip in clips], VideoWriter(path)
    for frame in range(frames):
        tiles = [loops[k % 6][(frame + 7 * k) % len(loops[k % 6])] for k in range(columns * rows)]
        writer.write(
            np.vstack([np.hstack(tiles[r * columns : (r + 1) * columns]) for r in range(rows)]), frame / 30
        )
    writer.close()
    return path


def repeated(source, path, times, length):
    """A video of `length` seconds, so many times over, without encoding it again."""
    with av.open(str(path), "w") as output:
        for turn in range(times):
            with av.open(str(source)) as video:
                stream = video.streams.video[0]
                copy = output.streams[0] if turn else output.add_stream_from_template(stream)
                for packet in (p for p in video.demux(stream) if p.dts is not None):
                    shift = round(turn * length / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    output.mux(packet)
    return path
