"""python -m benchmarks.events MATERIAL FOLDER [events|small|states|hour ...] [--groups test london]

Events against clips with known timing, the states of neutral faces, and an hour's time and memory.
FOLDER keeps the clips, which do not depend on the model, between runs.
"""

import argparse
import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

import occaware
from benchmarks.measuring import OCCAWARE, process
from benchmarks.scripted_clips import COLUMNS_OF_TILES, FPS, GROUPS, PEOPLE, SECONDS, TILE, clip_of
from occaware.analysis.states import STATES
from occaware.analysis.summaries.rhythms import BLINK_FPS
from occaware.media.opencv import cv2
from occaware.media.video import read_video

ONSET_SECONDS = 0.2
HOUR_FACES, HOUR_FPS, SMALL_BOX = 30, 15, 26


def predicted(data, group, options):
    """The clip's table, with each face's tile as its id, and the script."""
    video, script = clip_of(data, group, options.folder)
    table = occaware.Analyzer(options.checkpoint).analyze(video)
    return by_tile(table), script


def by_tile(table, tile=TILE):
    table = table[table["success"] == 1]
    column, row = (
        (table[f"box_{a}"] + table[f"box_{b}"] / 2) // tile for a, b in (("x", "width"), ("y", "height"))
    )
    return table.assign(face_id=row * COLUMNS_OF_TILES + column).drop_duplicates(["frame", "face_id"])


def matched(script, events):
    """The script with each event's onset error, and the events that it does not have."""
    script, is_false = script.assign(error=np.nan), np.ones(len(events), bool)
    person, name, onset, offset = (events[key].to_numpy() for key in ("face_id", "event", "onset", "offset"))
    for row in script.itertuples():
        slack = 0.05 if row.event == "blink" else 0
        hits = np.flatnonzero(
            (person == row.person)
            & (name == row.event)
            & (onset < row.offset + slack)
            & (offset > row.onset - slack)
        )
        if len(hits):  # further pieces of one event are false
            best = hits[np.abs(onset[hits] - row.onset).argmin()]
            script.loc[row.Index, "error"], is_false[best] = onset[best] - row.onset, False
    false = events[is_false & (events["during_speech"] == 0)]
    scenes = script[script["event"] != "blink"]
    at_rest = [
        not (
            (scenes["person"] == e.face_id) & (scenes["onset"] < e.offset) & (scenes["offset"] > e.onset)
        ).any()
        for e in false.itertuples()
    ]
    return script[script["event"] != "reading"], false.assign(at_rest=np.array(at_rest, bool))


def score(name, table, script, details=True):
    truth, false = matched(script, occaware.summarize(table).events)
    truth = truth.assign(found=truth["error"].notna(), on_time=truth["error"].abs() <= ONSET_SECONDS)
    kinds = truth.groupby(truth["event"].where(~truth["event"].str.startswith("AU"), "AU episodes"))
    expressions = (
        truth[truth["event"].str.startswith("AU")].groupby(["person", "onset"])[["found", "on_time"]].any()
    )
    print(f"\n{name}")
    for kind, own in [*kinds, ("expressions, by any of their AUs", expressions)]:
        print(
            f"  {kind}: {own['found'].mean():.1%} of {len(own)} found, "
            f"{own['on_time'].mean():.1%} with the onset within {ONSET_SECONDS} s"
        )
    minutes = PEOPLE * SECONDS / 60
    print(
        f"  false events a minute per person: {len(false) / minutes:.2f}, "
        f"of which {false['at_rest'].sum() / minutes:.2f} in a face at rest"
    )
    if details:
        print("  found:", truth.groupby("event")["found"].mean().round(2).to_dict())
        print("  false:", false["event"].value_counts().to_dict())


def events(data, options):
    for group in options.groups:
        table, script = predicted(data, group, options)
        score(f"{group}, {FPS} frames a second", table, script)
        boredom(table, script)
        # AU43 is not smoothed, so leaving rows out gives the blinks of `--fps`.
        slow = table[table["frame"] * BLINK_FPS % FPS < BLINK_FPS]
        blinks = matched(script, occaware.summarize(slow).events)[0].query("event == 'blink'")
        print(f"  blinks at {BLINK_FPS} frames a second: {blinks['error'].notna().mean():.1%} found")


def small(data, options):
    """The last group again, shrunk until its faces are SMALL_BOX pixels wide."""
    video, script = clip_of(data, options.groups[-1], options.folder)
    scale, session = SMALL_BOX / (0.68 * TILE), occaware.Analyzer(options.checkpoint).session()
    table = pd.concat(
        session.process(
            cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), frame.seconds
        )
        for frame in read_video(video)
    )
    score(f"faces {table['box_width'].median():.0f} pixels wide", by_tile(table, TILE * scale), script, False)


def boredom(table, script):
    shares = {}
    for name in ("blink", "reading", "AU12", "AU43"):
        rows = table.merge(script[script["event"] == name], left_on="face_id", right_on="person")
        shares[name] = (
            rows["boredom"][rows["timestamp"].between(rows["onset"], rows["offset"])] > 0.5
        ).mean()
    print("  frames with boredom over 0.5, during", ", ".join(f"{k}: {v:.1%}" for k, v in shares.items()))


def states(data, options):
    for pose in ("neutral", "smiling"):
        table = occaware.Analyzer(options.checkpoint).analyze(sorted(data.glob(f"london/*_{pose}.jpg")))
        over = table[list(STATES)] > 0.5
        others = over.drop(columns="neutral").any(axis=1)
        print(
            f"London, {pose}: {others.sum()} of {len(table)} ({others.mean():.1%}) are over 0.5 for a state "
            f"other than neutral; {over.sum().to_dict()}"
        )


def hour(data, options):
    """A clip's rows, repeated to an hour of a class."""
    clip = predicted(data, options.groups[0], options)[0]
    times = np.arange(SECONDS * HOUR_FPS) / HOUR_FPS
    minute = []
    for face in range(HOUR_FACES):
        own = clip[clip["face_id"] == face % PEOPLE]
        own = own.iloc[np.searchsorted(own["timestamp"], (times + 7 * face) % SECONDS).clip(max=len(own) - 1)]
        place = {
            "box_x": own["box_x"] % TILE + face % 6 * TILE,
            "box_y": own["box_y"] % TILE + face // 6 * TILE,
        }
        minute.append(own.assign(face_id=face, frame=np.arange(len(times)), **place))
    minute = pd.concat(minute).sort_values("frame", kind="stable", ignore_index=True)
    for suffix, writer in ((".csv", csv.CSVWriter), (".parquet", parquet.ParquetWriter)):
        path = options.folder / f"hour{suffix}"
        with writer(path, pa.Table.from_pandas(minute, preserve_index=False).schema) as file:
            for start in range(0, 3600 * HOUR_FPS, len(times)):
                frames = minute["frame"] + start
                rows = minute.assign(frame=frames, timestamp=(frames / HOUR_FPS).round(6))
                file.write_table(pa.Table.from_pandas(rows, preserve_index=False))
        for command, output in (("summarize", "hour"), ("report", "hour.html")):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            taken, memory = process(*OCCAWARE, command, path, "-o", options.folder / output)
            used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"{command} {path.name}: {taken:.1f} s, {used:.1f} s of CPU, {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (events, small, states, hour)}
    parser = argparse.ArgumentParser("python -m benchmarks.events")
    parser.add_argument("material", type=Path, help="the folder with data/; see docs/results.md")
    parser.add_argument("folder", type=Path, help="for the clips and the hour's tables")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(measures)} (default: all)")
    parser.add_argument(
        "--groups", nargs="+", choices=GROUPS, default=GROUPS[1:], help="settings were chosen on val"
    )
    parser.add_argument("--checkpoint")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for chosen in arguments.names or measures:
        measures[chosen](arguments.material / "data", arguments)
