"""Predictions tables whose every event is known, with no model."""

import numpy as np
import pandas as pd

from occaware.analysis.states import STATES, StateScorer, read_weights
from occaware.core.calibration import sigmoid
from occaware.core.facs import DEFAULT_AUS, PARTS, parts_needed


def person(
    face_id=0, seconds=30, fps=25, rest=None, acts=(), hidden=(), name="class.mp4", states=None, **columns
):
    """`rest` gives AUs' log odds, `acts` (AU, onset, offset[, rise]), and `hidden` (part, from, to).

    A column may be a function of the times.
    """
    times, rng = np.arange(round(seconds * fps)) / fps, np.random.default_rng(face_id)
    table = {
        "input": name,
        "frame": np.arange(len(times)),
        "timestamp": times,
        "face_id": face_id,
        "success": 1,
    }
    table |= {
        "confidence": 1.0,
        "box_x": 40.0 + 150 * face_id,
        "box_y": 60.0,
        "box_width": 90.0,
        "box_height": 95.0,
    }
    table |= {"yaw": 0.0, "pitch": 0.0, "roll": 0.0} | {f"{p}_visibility": np.ones(len(times)) for p in PARTS}
    for part, start, end in hidden:
        table[f"{part}_visibility"][(times >= start) & (times < end)] = 0.1
    for au in DEFAULT_AUS:
        logits = (rest or {}).get(au, -4) + rng.normal(0, 0.15, len(times))
        for _, onset, offset, *rise in (act for act in acts if act[0] == au):
            ramp = min(0.2, (offset - onset) / 3)
            shape = np.interp(times, (onset, onset + ramp, offset - ramp, offset), (0, 1, 1, 0))
            logits += shape * (rise[0] if rise else 7)
        seen = np.max([table[f"{p.replace('brow', 'eye')}_visibility"] for p in parts_needed(au)], 0)
        told = np.where(seen >= 0.6, 1, np.nan)
        table |= {
            au: sigmoid(logits).round(4),
            f"{au}_reliability": seen,
            f"{au}_present": (logits > 0) * told,
        }
        table[f"{au}_intensity"] = (1 + logits / 1.5).clip(0, 5).round(2) * told
    table = pd.DataFrame(table)
    answered = table[[f"{au}_present" for au in DEFAULT_AUS]].notna().to_numpy()
    scorer = StateScorer(read_weights(states), list(DEFAULT_AUS))
    table[list(STATES)] = scorer(table[list(DEFAULT_AUS)].to_numpy(), answered).round(4)
    return table.assign(**{key: value(times) if callable(value) else value for key, value in columns.items()})


def together(*people):
    return pd.concat(people).sort_values(["input", "frame"], kind="stable", ignore_index=True)


def unanswered(table, rows, **columns):
    """As for a view that is too poor."""
    table = table.copy()
    table.loc[rows, table.filter(regex="_reliability$").columns] = 0.1
    table.loc[rows, [*table.filter(regex="_(present|intensity)$").columns, *STATES]] = np.nan
    for name, value in columns.items():
        table.loc[rows, name] = value
    return table


def as_first_release(table):
    """No intensities or head pose, and no AU09 or AU20."""
    table = table.drop(columns=["yaw", "pitch", "roll", *table.filter(like="_intensity").columns])
    for au in ("AU09", "AU20"):
        table = table.assign(**{au: np.nan, f"{au}_present": np.nan, f"{au}_reliability": 0.0})
    return table


def syllables(start, end):
    return [(au, onset, onset + 0.2) for onset in np.arange(start, end - 0.2, 0.3) for au in ("AU25", "AU26")]
