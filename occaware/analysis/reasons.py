"""Why a row of the predictions table has no answer, worked out from its columns. Needs no pandas."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from occaware.core.arrays import Array
from occaware.core.calibration import MIN_RELIABILITY
from occaware.core.faces import MIN_CONFIDENCE
from occaware.core.facs import PARTS, au_name, parts_needed
from occaware.core.head_pose import angle_from_camera

OUTCOMES = ("answered", "covered", "too_small", "turned_away", "unclear")
ANSWERED, COVERED, TOO_SMALL, TURNED_AWAY, UNCLEAR = range(len(OUTCOMES))
NOT_ASKED = -1  # a row with no face, or an AU that the model does not know
IN_WORDS = {
    "covered": "covered",
    "too_small": "too small",
    "turned_away": "turned away",
    "unclear": "dark, blurred or not upright",
}

# These follow from the ramps in `core.decision`; the outer eye corners span 0.635 of a box's width.
_TINY_BOX, SMALL_BOX = 20, 35  # pixels: no model answers below the first, and every one above the second
_TURNED_DEGREES = 38
_CLEAR_CONFIDENCE = 0.9
_LEAST_VISIBILITY = 0.05  # to divide by

Columns = Mapping[str, Array]  # floats, with NaN for an empty cell


def columns_of(table: pa.Table) -> Columns:
    """Its numbers, by way of a tensor: `to_numpy` would import pandas."""
    numbers = table.drop_columns("input")
    (batch,) = numbers.combine_chunks().to_batches()
    values = np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))
    return dict(zip(numbers.column_names, values.T, strict=True))


def aus_in(columns: Columns) -> list[str]:
    return [name for name in columns if au_name(name) == name and f"{name}_reliability" in columns]


def view_quality(columns: Columns) -> Array:
    """(n,) 0 to 1: the reliability that each row would have with nothing covered. NaN if no part shows."""
    visibility = {part: columns[f"{part}_visibility"] for part in PARTS}
    quality = np.full(len(columns["confidence"]), np.nan, np.float32)
    for au in aus_in(columns):
        if set(parts := parts_needed(au)) <= visibility.keys():  # brows have no column
            seen = np.max([visibility[part] for part in parts], 0)
            seen = np.where(seen >= _LEAST_VISIBILITY, seen, np.nan)
            quality = np.fmax(quality, columns[f"{au}_reliability"] / seen)
        else:
            quality = np.fmax(quality, _if_answered(columns[f"{au}_reliability"]))
    return np.asarray(quality.clip(0, 1))


def _if_answered(reliability: Array) -> Array:
    return np.where(reliability >= MIN_RELIABILITY, reliability, np.nan)


def _fault_of_view(columns: Columns) -> Array:
    """(n,) the most likely reason, supposing that the view is poor."""
    width, confidence = columns["box_width"], columns["confidence"]
    if "yaw" in columns:
        turned = angle_from_camera(np.stack([columns["yaw"], columns["pitch"]], -1)) >= _TURNED_DEGREES
    else:  # 0.2.0 gave no head pose, and had no other cause for a large face that it fitted well
        turned = (width >= SMALL_BOX) & (confidence >= _CLEAR_CONFIDENCE)
    is_profile = confidence < MIN_CONFIDENCE
    return np.select(
        [width < _TINY_BOX, turned, width < SMALL_BOX, is_profile],
        [TOO_SMALL, TURNED_AWAY, TOO_SMALL, TURNED_AWAY],
        UNCLEAR,
    ).astype(np.int8)


def outcomes(columns: Columns) -> Array:
    """(n, AUs) indices of OUTCOMES, or NOT_ASKED, for the AUs of `aus_in`."""
    aus, quality, fault = aus_in(columns), view_quality(columns), _fault_of_view(columns)
    # Where no part shows, a view with no fault of its own is a wholly covered face.
    fault[np.isnan(quality) & (fault == UNCLEAR)] = COVERED
    result = np.empty((len(quality), len(aus)), np.int8)
    for i, au in enumerate(aus):
        # Reliability is what shows times the view's quality, and the lower of the two is blamed.
        # In a poor view, visibility is itself a guess.
        is_covered = (quality >= MIN_RELIABILITY) & (columns[f"{au}_reliability"] <= quality**2)
        result[:, i] = np.where(is_covered, COVERED, fault)
        result[~np.isnan(columns[f"{au}_present"]), i] = ANSWERED
        result[np.isnan(columns[au]), i] = NOT_ASKED
    return result


def count_outcomes(columns: Columns) -> Counter[str]:
    """Rows with a face: `answered` if any AU is, else by the reason. `partly` counts those of the
    answered that lack some AU."""
    each = outcomes(columns)
    tally = np.stack([(each == code).sum(1) for code in range(len(OUTCOMES))], 1)
    tally = tally[tally.any(1)]
    answered = tally[:, ANSWERED] > 0
    counts = Counter(OUTCOMES[code] for code in np.where(answered, ANSWERED, tally.argmax(1)))
    counts["partly"] = int((answered & tally[:, 1:].any(1)).sum())
    return +counts
