import itertools

import numpy as np
import pandas as pd
import pytest

from occaware import summarize
from occaware.analysis.states import STATES, StateScorer, read_matrix, read_weights
from occaware.core.facs import DEFAULT_AUS
from tests.analysis.made_tables import person, together

SCORER = StateScorer(read_weights(), list(DEFAULT_AUS))


def test_a_blank_face_is_neutral_and_a_state_needs_its_aus():
    told = np.ones((2, 12), bool)
    told[1, DEFAULT_AUS.index("AU04")] = False
    blank, capped = (dict(zip(STATES, scores, strict=True)) for scores in SCORER(np.zeros((2, 12)), told))
    assert blank == {**dict.fromkeys(STATES, 0), "neutral": 1}
    assert [state for state in STATES if np.isnan(capped[state])] == ["confusion", "neutral"]


@pytest.mark.parametrize(
    ("shown", "state"),
    [
        ({"AU43": 0.95}, "boredom"),
        ({"AU04": 0.95}, "confusion"),
        ({"AU01": 0.95, "AU02": 0.95}, "frustration"),
        ({"AU12": 0.95}, "delight"),
        ({"AU43": 1, "AU12": 0.9, "AU06": 0.9, "AU25": 0.9}, "delight"),  # laughing with the eyes shut
        ({"AU43": 0.6}, "neutral"),  # lowered lids
        ({"AU01": 0.6, "AU02": 0.5}, "neutral"),  # high-set brows
    ],
)
def test_an_expression_has_one_state(shown, state):
    (scores,) = SCORER(np.array([[shown.get(au, 0.02) for au in DEFAULT_AUS]]), np.ones((1, 12), bool))
    assert [name for name, score in zip(STATES, scores, strict=True) if score > 0.5] == [state]


def test_no_face_is_both_bored_and_delighted():
    # Their sum is linear in the probabilities, so it is highest at a corner.
    matrix = read_matrix().loc[["boredom", "delight"]].sum()
    corners = np.array(list(itertools.product((0, 1), repeat=len(matrix) - 1)))
    assert (corners @ matrix.iloc[1:].to_numpy() + matrix["bias"]).max() <= 1


def test_states_are_measured_from_each_persons_rest_and_a_blink_is_not_boredom():
    blinks = [("AU43", onset, onset + 0.3) for onset in range(2, 28, 3)]
    frowning = person(rest={"AU04": 3}, acts=blinks)
    faces = summarize(together(frowning, person(1, acts=[("AU04", 3, 9, 10)]))).faces
    assert frowning["confusion"].mean() > 0.8 and frowning["boredom"].max() > 0.8
    assert np.allclose(faces[["boredom", "confusion", "neutral"]], [(0, 0, 1), (0, 0.19, 0.81)], atol=0.02)


def test_a_users_matrix_is_measured_from_rest_too(tmp_path):
    rows = "boredom,0.3,0.6\nconfusion,0,0\ndelight,0,0\nfrustration,0,0\nneutral,0.7,-0.6\n"
    (tmp_path / "own.csv").write_text("state,bias,AU17\n" + rows)
    faces = summarize(person(acts=[("AU17", 5, 20, 12)], states=tmp_path / "own.csv")).faces
    assert faces.loc[0, ["boredom", "neutral"]].tolist() == pytest.approx([0.3, 0.7], abs=0.02)


def test_states_are_fitted_to_daisee_labels(cli, tmp_path):
    levels = np.arange(40) % 4
    table = pd.concat([person(seconds=0.04)] * 40, ignore_index=True).assign(
        input=[f"Train/{i}/{i}01.mp4" for i in range(40)], AU17=levels / 3
    )
    table.to_parquet(tmp_path / "t.parquet")
    rows = "".join(f"{i}01.avi,{level},2,0,0\n" for i, level in enumerate(levels))
    (tmp_path / "TrainLabels.csv").write_text("ClipID,Boredom,Engagement,Confusion,Frustration \n" + rows)
    assert (
        cli("fit-states", tmp_path / "t.parquet", tmp_path / "TrainLabels.csv", "-o", tmp_path / "b.csv") == 0
    )
    matrix = read_matrix(tmp_path / "b.csv")
    assert matrix.loc["boredom", "AU17"] > 0.85 and matrix.loc["boredom", "AU43"] == 0
    assert matrix.loc["delight"].equals(read_matrix().loc["delight"].reindex(matrix.columns, fill_value=0))
