import numpy as np
import pytest

from occaware.analysis.reasons import NOT_ASKED, OUTCOMES, count_outcomes, outcomes
from occaware.core.facs import PARTS


def row(view=1.0, mouth=1.0, eyes=1.0, brows=1.0, **others):
    values = {"confidence": 1, "box_width": 90, "yaw": 0, "pitch": 0, **others}
    values |= {f"{part}_visibility": mouth if part == "mouth" else eyes for part in PARTS}
    for au, seen in {"AU01": brows, "AU12": mouth, "AU43": eyes}.items():
        present = 0 if seen * view >= 0.6 else np.nan
        values |= {au: 0.1, f"{au}_reliability": seen * view, f"{au}_present": present}
    return {name: np.array([value], float) for name, value in values.items()}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (row(), "answered answered answered"),
        (row(mouth=0.1), "answered covered answered"),
        (row(brows=0.1), "covered answered answered"),
        (row(mouth=0, eyes=0, brows=0), "covered covered covered"),
        (row(view=0.1, mouth=0.2, box_width=16), "too_small too_small too_small"),
        (row(view=0.3, box_width=30, yaw=46), "turned_away turned_away turned_away"),
        (row(view=0.65, mouth=0.9, pitch=-40), "answered turned_away answered"),
        (row(0, 0, 0, 0, confidence=0.1, yaw=np.nan), "turned_away turned_away turned_away"),
        (row(view=0.2), "unclear unclear unclear"),
    ],
)
def test_each_missing_answer_has_its_reason(columns, expected):
    assert [OUTCOMES[code] for code in outcomes(columns)[0]] == expected.split()


def test_a_table_with_no_head_pose_still_tells_small_from_turned():
    for width, reason in ((26, "too_small"), (90, "turned_away")):
        columns = {k: v for k, v in row(view=0.3, box_width=width).items() if k not in ("yaw", "pitch")}
        assert count_outcomes(columns) == {reason: 1}


def test_empty_frames_and_unknown_aus_are_not_counted():
    unknown = row() | {"AU01": np.array([np.nan]), "AU01_present": np.array([np.nan])}
    assert outcomes(unknown)[0, 0] == NOT_ASKED
    rows = [unknown, row(mouth=0), {name: np.array([np.nan]) for name in unknown}]
    columns = {name: np.concatenate([each[name] for each in rows]) for name in unknown}
    assert count_outcomes(columns) == {"answered": 2, "partly": 1}
