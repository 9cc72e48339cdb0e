"""Small videos with the oddities of real ones."""

from fractions import Fraction

import av
import numpy as np

from occaware.core.errors import MediaError
from occaware.media.video import VideoFile


def pattern(count, width=96, height=64):
    """Frames with no symmetry, whose brightness at the top left tells their number."""
    y, x = np.mgrid[:height, :width]
    for i in range(count):
        noise = np.random.default_rng(i).integers(0, 12, (height, width))
        frame = np.dstack([2 * x + noise, 3 * y + noise, (x + 2 * y + 5 * i) % 200]).astype(np.uint8)
        frame[:16, :16] = 20 + 2 * i % 200
        yield frame


def add_video(container, frames, codec="libx264", options=None, change=lambda stream: None):
    stream = container.add_stream(codec, rate=25, options={"g": "10"} | (options or {}))
    stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
    stream.codec_context.thread_count = 1
    change(stream)
    return stream


def encode(stream, frames, first=0):
    for i, image in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(image, format="rgb24" if image.shape[2] == 3 else "rgba")
        frame.pts, frame.time_base = first + i, Fraction(1, 25)
        stream.container.mux(stream.encode(frame))
    stream.container.mux(stream.encode())


def record(path, frames, first=0, sound_seconds=0, container_format=None, **settings):
    frames = [np.ascontiguousarray(frame) for frame in frames]
    with av.open(str(path), "w", container_format) as container:
        stream = add_video(container, frames, **settings)
        sound = container.add_stream("aac", rate=22_050, layout="mono") if sound_seconds else None
        encode(stream, frames, first)
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 22_050 * sound_seconds), "f"), "fltp", "mono")
            silence.sample_rate, silence.pts = 22_050, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


def play(path, after=None, stream=None):
    """The frames, and all that is said of the file."""
    video, frames, said = VideoFile(path, stream), [], ""
    try:
        frames.extend(video.frames(lambda number, seconds: True, after))
    except MediaError as error:
        said = str(error)
    return frames, said + " ".join(video.remarks)


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()
