"""The part importance study, on CK+, clips, or neutral and expressive photos."""

from collections import deque
from pathlib import Path

import pandas as pd

from occaware.analysis.locator import Locator
from occaware.core.errors import MediaError, OccawareError
from occaware.data.clips import Clip, read_clip_manifest
from occaware.data.manifest import clean_paths
from occaware.data.readers.ckplus import read_ckplus_clips
from occaware.media.progress import track
from occaware.media.tables import read_table
from occaware.reports.part_importance import aligned_parts, correlations, importance_page
from occaware.reports.terminal import summary

_ANY_RATE = 1000.0


def part_importance(source: Path, output: Path, detector: str) -> None:
    clips = _pairs(source)
    locator = Locator(detector if any(clip.alignment is None for clip in clips) else "none")
    rows, expressions, problems = {}, {}, []
    for clip in track(clips, "Comparing"):
        try:
            frames = clip.frames(_ANY_RATE)
            ends = [next(frames), *deque(frames, 1)]
            if len(ends) < 2:
                raise MediaError("has one frame")
            rows[clip.name] = correlations(
                aligned_parts(
                    *((f.image, locator.main_face(f.image, clip.alignment).landmarks) for f in ends)
                )
            )
            expressions[clip.name] = clip.expression
        except MediaError as error:
            problems.append(f"Skipped {clip.name}: {error}")
    if not rows:
        raise OccawareError(f"{source}: no usable pair. {problems[0] if problems else ''}")
    page = importance_page(pd.DataFrame(rows).T, list(expressions.values()))
    page.notes += problems
    page.write(output)
    print(f"{summary(page)}\n\nWrote {output}")


def _pairs(source: Path) -> list[Clip]:
    if source.is_dir():
        tables = [path for name in ("index.csv", "manifest.csv") if (path := source / name).is_file()]
        if not tables:
            return read_ckplus_clips(source, labelled_only=False)
        source = tables[0]
    table = read_table(source, ["clip", "image"], lambda name: False)
    if "clip" in table:
        return read_clip_manifest(source)
    if table.reindex(columns=["image", "subject", "pose"]).isna().any(axis=None):
        raise OccawareError(
            f"{source}: every row needs image, subject and pose (`neutral`, or any other word)"
        )
    table["image"], neutral = clean_paths(table["image"]), table["pose"].str.lower() == "neutral"
    pairs = table[~neutral].merge(
        table[neutral].drop_duplicates("subject"), "left", "subject", suffixes=("", "_neutral")
    )
    if (alone := pairs["image_neutral"].isna()).any():
        raise OccawareError(f"{source}: subject {pairs['subject'][alone].iloc[0]} has no neutral image")
    return [
        Clip(b, (source.parent / a, source.parent / b))
        for a, b in zip(pairs["image_neutral"], pairs["image"], strict=True)
    ]
