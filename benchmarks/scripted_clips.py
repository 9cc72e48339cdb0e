"""Clips of real faces, re-enacted to a script, so that the time of every event is known."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from occaware import Analyzer
from occaware.core.alignment import CHIP_SIZE, Alignment, chip_pixels
from occaware.core.landmarks import COLUMNS
from occaware.data.reenactment.actor import Actor
from occaware.data.reenactment.casting import OPEN_MOUTH, halves_at_rest
from occaware.data.reenactment.expressions import EYES_DOWN, LID_DROOP
from occaware.data.reenactment.face_model import read_face_model
from occaware.data.reenactment.fitting import Fitter
from occaware.data.reenactment.openings import Mouths, openness
from occaware.media.chips import cut_chip
from occaware.media.images import read_image
from occaware.media.opencv import cv2
from occaware.media.video import VideoWriter

GROUPS = ("val", "test", "london")
FPS, SECONDS, COLUMNS_OF_TILES, PEOPLE, TILE = 25, 60, 4, 12, 176
EXPRESSIONS = [(1, 2), (4,), (12,), (6, 12, 25), (25, 26), (1, 2, 5), (9,), (15, 17), (20,), (4, 7), (43,)]
LEVELS = 8  # between rest and an apex
SYLLABLES = ({}, {25: 0.3}, {25: 0.6}, {25: 0.6, 26: 0.35}, {25: 0.8, 26: 0.6})


class Typical:
    """Stands in for a random generator, so that a person's looks and manner stay the same in every frame."""

    def normal(self, mean, deviation, size=None):
        return np.full(size or np.shape(deviation), mean, float)[()]

    def standard_normal(self, size, dtype):
        return np.zeros(size, dtype)

    def uniform(self, low, high, size=None):
        middle = np.add(low, high) / 2
        return middle if size is None else np.full(size, middle)

    def integers(self, low, high):
        return (low + high) // 2

    def random(self):
        return 0.5

    def choice(self, options):
        return options[0]

    def dirichlet(self, weights):
        return np.divide(weights, sum(weights))


def clip_of(data, group, folder):
    """The group's video and its script, which are made once. A script's `person` counts the tiles."""
    video, script = folder / f"{group}.mp4", folder / f"{group}.script.csv"
    if not script.exists():
        rng = np.random.default_rng(GROUPS.index(group))
        plays = [write_play(rng) for _ in range(PEOPLE)]
        film(cast(data, group), [frames for frames, _ in plays], video, rng)
        rows = [(person, *event) for person, (_, events) in enumerate(plays) for event in events]
        pd.DataFrame(rows, columns=["person", "event", "onset", "offset"]).to_csv(script, index=False)
    return video, pd.read_csv(script)


def cast(data, group):
    """The first faces that are at rest and frontal. No model was trained on any."""
    faces = pd.read_csv(data / "faces/manifest.csv")
    faces = faces[(faces["split"] == ("val" if group == "val" else "test")) & (faces["yaw"].abs() < 15)]
    smiles = [
        chip_of(data / "faces" / row["image"], row) for _, row in faces.query("AU25 == 1")[:150].iterrows()
    ]
    smiles = [(chip, points) for chip, points in smiles if openness(points) > OPEN_MOUTH]
    mouths = Mouths(
        np.array([Mouths.lift(chip.astype("f"), points) for chip, points in smiles]),
        np.array([openness(points) for _, points in smiles]),
    )
    if group == "london":
        rows = Analyzer(landmarks=True).analyze(sorted(data.glob("london/*_neutral.jpg"))[::4][:PEOPLE])
        chips = [chip_of(row["input"], row) for _, row in rows.iterrows()]
    else:
        rows = faces[halves_at_rest(faces).all(1) & (faces[COLUMNS].max(axis=1) < 224)][:PEOPLE]
        chips = [chip_of(data / "faces" / row["image"], row) for _, row in rows.iterrows()]
    fitter = Fitter(read_face_model(data / "ict_face_model.npz"))
    return [Actor(fitter.model, fitter(points, True), chip, points, mouths) for chip, points in chips]


def chip_of(path, row):
    points = row[COLUMNS].to_numpy(float).reshape(2, -1).T.copy()
    alignment = Alignment.from_landmarks(points)
    return cut_chip(read_image(Path(path)), alignment), chip_pixels(alignment.to_chip(points))


def write_play(rng):
    """Each frame's expression, and the events as (name, onset, offset)."""
    times = np.arange(SECONDS * FPS) / FPS
    frames, events, now = [{} for _ in times], [], rng.uniform(2, 3)
    scenes = [*EXPRESSIONS, "speaking", "reading"]
    for scene in (scenes[i] for i in rng.permutation(len(scenes))):
        rise, fall = (0.08, 0.12) if scene == (43,) else (rng.uniform(0.15, 0.5), rng.uniform(0.2, 0.6))
        length = rng.uniform(2, 3.5) if isinstance(scene, str) else rise + rng.uniform(0.7, 2) + fall
        if now + length > SECONDS - 1:
            break
        during = np.flatnonzero((times > now) & (times < now + length))
        level = np.interp(times[during] - now, (0, rise, length - fall, length), (0, 1, 1, 0))
        if scene == "speaking":
            expressions = syllables(len(during), rng)
        elif scene == "reading":
            expressions = [{EYES_DOWN: 1.0}] * len(during)
        elif scene == (43,):
            expressions = [{43 if share > 0.7 else LID_DROOP: 1.0} for share in level]
        else:
            strength = rng.uniform(0.6, 1.1)  # FACS's B to D
            steps = np.round(level * LEVELS) / LEVELS
            expressions = [dict.fromkeys(scene, strength * step) if step else {} for step in steps]
        frames[during[0] : during[-1] + 1] = expressions
        names = [scene] if isinstance(scene, str) else [f"AU{au:02d}" for au in scene]
        events += [(name, now, now + length) for name in names]
        now += length + rng.uniform(1.3, 2.7)
    return frames, events + add_blinks(frames, rng)


def syllables(count, rng):
    """Three to five a second, some of which close the lips."""
    turns = np.cumsum(rng.uniform(0.1, 0.17, count)) * FPS
    depths = np.where(np.arange(count) % 2, rng.integers(0, 2, count), rng.integers(2, len(SYLLABLES), count))
    path = np.interp(np.arange(count), [0, *turns], [1, *depths])
    return [dict(SYLLABLES[round(depth)]) for depth in path]


def add_blinks(frames, rng):
    """The lids are half shut for a frame, shut for one to four, and half shut for one or two."""
    events, first = [], int(rng.integers(FPS, 3 * FPS))
    while first < len(frames) - FPS:
        lids = [LID_DROOP, *[43] * rng.integers(1, 5), *[LID_DROOP] * rng.integers(1, 3)]
        if not any({43, LID_DROOP} & frame.keys() for frame in frames[first - 10 : first + 16]):
            for i, lid in enumerate(lids, first):
                frames[i] = {au: v for au, v in frames[i].items() if au not in (5, EYES_DOWN)} | {lid: 1.0}
            events.append(("blink", first / FPS, (first + len(lids)) / FPS))
        first += int(rng.integers(2 * FPS, 6 * FPS))
    return events


def film(actors, plays, path, rng):
    """In tiles, with a slight sway and a sensor's noise."""

    @cache
    def picture(person, expression):
        return actors[person].perform(dict(expression), Typical())[0]

    phases, writer = rng.uniform(0, 2 * np.pi, (PEOPLE, 3)), VideoWriter(path)
    for number in range(SECONDS * FPS):
        tiles = []
        for person, (x, y, tilt) in enumerate(np.sin(phases + number / FPS * np.array([1.1, 0.7, 0.5]))):
            matrix = cv2.getRotationMatrix2D((CHIP_SIZE / 2,) * 2, 3 * tilt, 1)
            matrix[:, 2] += (TILE - CHIP_SIZE) / 2 + np.array([4 * x, 3 * y])
            chip = picture(person, tuple(sorted(plays[person][number].items())))
            tiles.append(cv2.warpAffine(chip, matrix, (TILE, TILE), borderMode=cv2.BORDER_REPLICATE))
        frame = np.vstack(
            [np.hstack(tiles[i : i + COLUMNS_OF_TILES]) for i in range(0, PEOPLE, COLUMNS_OF_TILES)]
        )
        writer.write(cv2.add(frame, rng.integers(0, 8, frame.shape, np.uint8)), number / FPS)
    writer.close()
