"""Predictions tables as each person's signals over time, in one set of compact arrays."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.analysis import reasons
from occaware.analysis.states import STATES
from occaware.analysis.table_reading import read_pieces
from occaware.core.arrays import Array
from occaware.core.calibration import MIN_RELIABILITY, sigmoid
from occaware.core.errors import OccawareError
from occaware.core.facs import PARTS
from occaware.core.head_pose import ANGLES
from occaware.core.landmarks import BOX

Rows = Array | slice
ALL = slice(None)

_NO_FACE = -1
_LEAST_PROBABILITY = 1e-4  # the table's last decimal
_GAP_STEPS, _GAP_SECONDS = 2.5, 0.2  # frames further apart than both have lost time between them
_UNKNOWN = {"outcome": reasons.NOT_ASKED}  # for a column that only some tables have; otherwise NaN


@dataclass(frozen=True, eq=False)
class Traces:
    """A row per face and frame, sorted by person and time. A person is an `input` and a `face_id`."""

    inputs: pd.DataFrame  # by name: frames, empty_frames, most_faces, start, end, step (NaN for photos)
    frame_middles: dict[str, Array]  # by video: the middle of each analysed frame, in seconds
    people: pd.DataFrame  # input, face_id, step
    aus: list[str]  # those that the model knows
    person: Array  # (n,) a row of `people`
    seconds: Array  # (n,)
    duration: Array  # (n,) seconds that a row stands for; 0 in a photo
    joined: Array  # (n,) whether a row follows the one before with no unseen time between
    signals: dict[str, Array]

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, name: str) -> Array:
        return self.of(name, ALL)

    def of(self, name: str, rows: Rows) -> Array:
        """Float32, NaN where it cannot be told: the box, head pose, a state, `<part>_visibility`,
        or an AU's `_logit`, `_present` or `_intensity`."""
        if name not in self.signals:
            return np.full(len(self.person[rows]), np.nan, np.float32)
        return self.signals[name][rows].astype(np.float32)

    def probability(self, au: str, rows: Rows = ALL) -> Array:
        return sigmoid(self.of(f"{au}_logit", rows))

    def intensity_or_probability(self, au: str, scale: float = 1, rows: Rows = ALL) -> Array:
        """The probability, times `scale`, stands in where the model gave no intensity."""
        intensities = self.of(f"{au}_intensity", rows)
        return np.where(np.isnan(intensities), scale * self.probability(au, rows), intensities)

    def outcome(self, au: str) -> Array:
        """(n,) as `reasons.outcomes`."""
        return self.signals[f"{au}_outcome"]

    @cached_property
    def bounds(self) -> Array:
        """(people + 1,): person i has the rows from bounds[i] to bounds[i + 1]."""
        return np.searchsorted(self.person, np.arange(len(self.people) + 1))

    @cached_property
    def people_of(self) -> dict[Hashable, Array]:
        """By input, for those that have a face."""
        return {name: np.asarray(rows) for name, rows in self.people.groupby("input").indices.items()}

    def rows_of(self, name: str) -> slice:
        """Of one input."""
        if name not in self.people_of:
            return slice(0, 0)
        return slice(self.bounds[self.people_of[name][0]], self.bounds[self.people_of[name][-1] + 1])

    def per_person(self, statistic: Callable[[Array], float], values: Array, least_seconds: float) -> Array:
        """(people,) of each one's known values in video; NaN for one who has too few."""
        known = ~np.isnan(values)
        seconds = np.bincount(self.person, self.duration * known, len(self.people))
        result = np.full(len(self.people), np.nan, np.float32)
        for person in np.flatnonzero((seconds > 0) & (seconds >= least_seconds)):
            rows = slice(*self.bounds[person : person + 2])
            result[person] = statistic(values[rows][known[rows]])
        return result


def read_traces(tables: Sequence[Path | pd.DataFrame]) -> Traces:
    names: dict[str, int] = {}
    pieces = [_compact(piece, names) for table in tables for piece in read_pieces(table) if len(piece)]
    if not pieces:
        raise OccawareError("the predictions table has no rows")
    sizes, columns = [len(piece["input"]) for piece in pieces], list({k: 0 for p in pieces for k in p})

    def whole(name: str) -> Array:
        """Frees the pieces as it goes, so that nothing is held twice."""
        kind = next(piece[name].dtype for piece in pieces if name in piece)
        unknown = _UNKNOWN.get(name.rpartition("_")[2], np.nan)
        return np.concatenate(
            [
                p.pop(name) if name in p else np.full(n, unknown, kind)
                for p, n in zip(pieces, sizes, strict=True)
            ]
        )

    rows = pd.DataFrame({name: whole(name) for name in ("input", "face_id", "timestamp", "frame")})
    inputs, frames, frame_of_row = _frames(rows, list(names))
    order = np.lexsort((frame_of_row, rows["face_id"], rows["input"]))
    order = order[rows["face_id"].to_numpy()[order] != _NO_FACE]
    signals = {name: whole(name)[order] for name in columns if name not in rows}
    rows, frame_of_row = rows.iloc[order], frame_of_row[order]

    is_new = (rows[["input", "face_id"]].diff() != 0).any(axis=1).to_numpy()
    moves_on = np.diff(frame_of_row, prepend=-1)
    if len(twice := rows[~is_new & (moves_on == 0)]):
        raise OccawareError(
            f"{inputs.index[twice['input'].iloc[0]]}: frame {twice['frame'].iloc[0]} is there twice; give "
            "each table once, and different recordings different names"
        )
    owners = inputs.iloc[rows["input"][is_new]]
    people = pd.DataFrame(
        {
            "input": owners.index,
            "face_id": rows["face_id"][is_new].to_numpy(int),
            "step": owners["step"].to_numpy(),
        }
    )
    aus = sorted(name.removesuffix("_outcome") for name in signals if name.endswith("_outcome"))
    videos = frames[frames["duration"] > 0].groupby("input")
    input_names = dict[Hashable, str](enumerate(inputs.index))
    return Traces(
        inputs,
        {input_names[i]: (own["timestamp"] + own["duration"] / 2).to_numpy() for i, own in videos},
        people,
        [au for au in aus if (signals[f"{au}_outcome"] != reasons.NOT_ASKED).any()],
        person=np.cumsum(is_new) - 1,
        seconds=rows["timestamp"].to_numpy(),
        duration=frames["duration"].to_numpy()[frame_of_row],
        joined=~is_new & (moves_on == 1) & frames["joined"].to_numpy()[frame_of_row],
        signals=signals,
    )


def _compact(piece: pd.DataFrame, names: dict[str, int]) -> dict[str, Array]:
    """Half precision holds an hour of a class in a quarter of a gigabyte. New inputs are added to `names`."""
    codes, inputs = pd.factorize(piece["input"])
    numbers = piece.drop(columns="input")
    try:
        values = np.ascontiguousarray(numbers.to_numpy(np.float32, na_value=np.nan).T)
    except (TypeError, ValueError) as error:
        raise OccawareError(f"the table has text in a column of numbers: {error}") from None
    columns = dict(zip(numbers.columns, values, strict=True))
    compact = {
        "input": np.array([names.setdefault(str(name), len(names)) for name in inputs], np.int32)[codes],
        "face_id": np.nan_to_num(columns["face_id"], nan=_NO_FACE).astype(np.int32),
        "timestamp": np.array(piece["timestamp"], float),
        "frame": np.array(piece["frame"], np.int64),
        **{name: columns[name].copy() for name in BOX},
    }
    signals = {name: columns[name] for name in (*ANGLES, *STATES) if name in columns}
    aus, outcomes = reasons.aus_in(columns), reasons.outcomes(columns)
    for au, outcome in zip(aus, outcomes.T, strict=True):
        compact[f"{au}_outcome"] = outcome.copy()
        told = np.where(outcome == reasons.ANSWERED, columns[au], np.nan)
        told = told.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        signals[f"{au}_logit"] = np.log(told / (1 - told))
        signals |= {name: columns[name] for name in (f"{au}_present", f"{au}_intensity") if name in columns}
    # In a poor view, visibility is a guess.
    is_clear = (reasons.view_quality(columns) >= MIN_RELIABILITY) | (outcomes == reasons.COVERED).any(1)
    for name in (f"{part}_visibility" for part in PARTS):
        signals[name] = np.where(is_clear, columns[name], np.nan)
    return compact | {name: signal.astype(np.float16) for name, signal in signals.items()}


def _frames(rows: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame, Array]:
    """The inputs, their analysed frames in order, and each row's frame."""
    groups = (rows["face_id"] != _NO_FACE).groupby([rows["input"], rows["timestamp"], rows["frame"]])
    frames = groups.sum().reset_index(name="faces")
    since = frames.groupby("input")["timestamp"].diff()
    usual = since.where(since > 0).groupby(frames["input"]).transform("median")
    frames["joined"] = (since <= np.maximum(_GAP_STEPS * usual, _GAP_SECONDS)) & (since > 0)
    # A mean, since 15 frames out of 25 are unevenly spaced.
    step = since.where(frames["joined"]).groupby(frames["input"]).transform("mean")
    frames["duration"] = since.where(frames["joined"]).shift(-1).fillna(step).fillna(0)
    inputs = (
        frames.assign(step=step, end=frames["timestamp"] + frames["duration"], empty=frames["faces"] == 0)
        .groupby("input")
        .agg(
            frames=("faces", "size"),
            empty_frames=("empty", "sum"),
            most_faces=("faces", "max"),
            start=("timestamp", "min"),
            end=("end", "max"),
            step=("step", "first"),
        )
    )
    return inputs.set_axis(pd.Index(names, name="input")), frames, groups.ngroup().to_numpy()
