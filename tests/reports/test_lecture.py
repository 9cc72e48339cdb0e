import numpy as np
import pandas as pd
import pytest

from occaware.analysis.states import STATES, StateScorer, read_matrix, read_weights
from occaware.core.facs import DEFAULT_AUS
from occaware.reports.lecture import lecture_page


@pytest.fixture(scope="module")
def row(analyzer, photo):
    return analyzer.analyze(photo)


def test_a_blank_face_is_neutral_and_a_state_needs_its_aus():
    scorer, told = StateScorer(read_weights(), list(DEFAULT_AUS)), np.ones((2, 12), bool)
    told[1, DEFAULT_AUS.index("AU12")] = False
    blank, masked = (dict(zip(STATES, scores, strict=True)) for scores in scorer(np.zeros((2, 12)), told))
    assert blank == {**dict.fromkeys(STATES, 0), "neutral": 1}
    assert [state for state in STATES if np.isnan(masked[state])] == ["confusion", "delight", "neutral"]


def test_the_report_counts_hidden_time_and_keeps_names_as_text(cli, row, tmp_path):
    table = pd.concat([row] * 80, ignore_index=True).assign(
        input="<script>$x^{$.mp4",
        frame=np.arange(80) // 2,
        timestamp=np.arange(80) // 2 / 4,
        face_id=np.arange(80) % 2,
    )
    table.loc[(table["face_id"] == 1) & (table["frame"] < 10), "mouth_visibility"] = 0.1
    faces = next(b.table for b in lecture_page([table[:33], table[33:]]).blocks if b.title == "Faces")
    assert faces["mouth hidden"].to_dict() == {"Face 0": 0, "Face 1": 0.25}
    table.to_csv(tmp_path / "t.csv", index=False)
    assert cli("report", tmp_path / "t.csv", "-o", tmp_path / "r.html") == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "Article 5(1)(f)" in page
    assert page.count("<img") == page.count('src="data:') == 3


def test_states_are_fitted_to_daisee_labels(cli, row, tmp_path):
    levels = np.arange(40) % 4
    table = pd.concat([row] * 40, ignore_index=True).assign(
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
