"""Keeping the people that a model saw out of its scores."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.data.seen import Seen, Traces
from occaware.data.settings import DataSettings
from occaware.data.sources import load_manifest
from occaware.data.splits import assign_splits, people_of
from occaware.data.store import FaceSet
from occaware.media.storage import checkpoint_path
from occaware.media.tables import read_table
from occaware.models.checkpoint import Checkpoint
from occaware.reports.results import PREDICTIONS
from occaware.training.jobs import Job
from occaware.training.run_folder import CONFIG, read_config

_SPLIT_ANEW = ("disfa_plus", "300w")  # since the releases whose checkpoints have no record


@dataclass(frozen=True, eq=False)
class Scored:
    rows: Array  # of the `FaceSet`
    notes: list[str]  # for whoever reads the figures


def rows_to_score(job: Job, faces: FaceSet, traces: Traces, seen: Seen | None, notes: list[str]) -> Scored:
    """The job's split, without the people that the model saw. Validation people may be validated again."""
    rows = faces.rows(job.split)
    if seen is None:
        return Scored(rows, notes)
    record = seen.trained if job.split in ("train", "val") else np.union1d(seen.trained, seen.tuned)
    known = traces.found_in(record)[rows]
    keep = job.split == "train" or job.seen_people == "keep"
    notes = notes + describe_overlap(traces.people.iloc[rows], known, keep)
    return Scored(rows if keep else rows[~known], notes)


def describe_overlap(people: pd.Series, known: Array, keep: bool) -> list[str]:
    """A note on the rows whose person is `known` to the model, or an error if no other is left."""
    if not known.any():
        return []
    overlap = (
        f"{people[known].nunique():,} of the {people.nunique():,} people, such as {people[known].iloc[0]}, "
        "have the name or a picture of someone that the model was trained or tuned on"
    )
    if keep:
        return [f"{overlap}. They are scored too, so the figures may be too good."]
    if known.all():
        raise OccawareError(
            f"{overlap}; choose another fold or other data, or score them all the same with seen_people=keep"
        )
    return [f"{overlap}. They are left out; seen_people=keep scores them too."]


def seen_by(checkpoint: Checkpoint, name: str) -> tuple[Seen | None, list[str]]:
    """With notes. A checkpoint that has no record still names its data, which is read again."""
    if checkpoint.seen or not checkpoint.job:
        return checkpoint.seen, []
    unrecorded = f"{name} has no record of whom it saw"
    data = DataSettings(**checkpoint.job["data"])
    try:
        manifest = load_manifest(data)
        table, splits = manifest.table, assign_splits(manifest)
    except OccawareError as error:
        return None, [f"{unrecorded}, and its data cannot be read ({error}): training people may be scored."]
    predictions, notes = checkpoint_path(name).with_name(PREDICTIONS), []
    if checkpoint.job["split"] == "test" and _is_its_run(predictions.parent, data):
        # The data may have been edited since, so only those that the run tested are known to be unseen.
        tested = table["image"].isin(read_table(predictions, ["image"], lambda _: False)["image"])
        by_person = tested.groupby(people_of(table))
        unseen = by_person.transform("all" if data.format == "300w" else "any")  # mirror images were apart
        splits = splits.replace("test", "val").mask(unseen, "test")
    elif data.format in _SPLIT_ANEW:
        splits[:] = "train"
    else:
        notes = [f"{unrecorded}. Its data was taken to be as it is today; if it was edited, it may leak."]
    return Seen.of(Traces.of(table, manifest.root), splits), notes


def _is_its_run(folder: Path, data: DataSettings) -> bool:
    """Whether a checkpoint's folder holds the results of a run on its data."""
    if not ((folder / PREDICTIONS).exists() and (folder / CONFIG).exists()):
        return False
    return bool(read_config(folder).get("data") == asdict(data))
