import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occaware.core.alignment import CHIP_FACE, CHIP_SIZE, chip_pixels
from occaware.core.landmarks import eye_distance
from occaware.data.manifest import read_manifest
from occaware.data.reenactment.actor import Actor
from occaware.data.reenactment.casting import halves_at_rest
from occaware.data.reenactment.expressions import (
    AUS,
    EYES_DOWN,
    LID_DROOP,
    UPPER_AUS,
    draw_expression,
    labels_of,
)
from occaware.data.reenactment.face_model import read_face_model
from occaware.data.reenactment.fitting import Fitter
from occaware.data.reenactment.openings import Mouths, lip_intensity, shut_lids
from occaware.data.reenactment.raster import rasterise, vertex_normals


@given(st.integers(0, 10**6), st.booleans())
def test_only_a_half_at_rest_is_moved(seed, upper):
    expression = draw_expression(np.random.default_rng(seed), upper, not upper)
    assert all((au in UPPER_AUS) == upper for au in expression.keys() & set(AUS))
    assert 25 in expression or 26 not in expression


def test_every_au_is_drawn_and_labelled_within_range():
    rng = np.random.default_rng(0)
    labels = pd.DataFrame([labels_of(draw_expression(rng, True, True), AUS) for _ in range(1500)])
    assert labels.filter(regex=r"\d$").mean().between(0.02, 0.55).all()
    assert labels.filter(like="_intensity").stack().dropna().between(0, 5).all()


def test_only_shut_eyes_are_au43_and_a_faint_au_has_only_an_intensity():
    assert [labels_of({action: 1.0}, AUS)["AU43"] for action in (43, EYES_DOWN, LID_DROOP, 7)] == [1, 0, 0, 0]
    faint = labels_of({4: 0.25}, AUS)
    assert np.isnan(faint["AU04"]) and faint["AU04_intensity"] == 1


def test_a_half_with_a_present_or_unknown_au_is_not_at_rest():
    table = pd.DataFrame({"AU01": [0, 1, 0, np.nan], "AU12": [0, 0, 1, 0], "AU09": np.nan, "AU51": 1})
    assert halves_at_rest(table).tolist() == [[True, True], [False, True], [True, False], [False, True]]


def test_the_nearest_triangle_is_drawn():
    far, near = [(0, 0, 0), (8, 0, 0), (0, 8, 0)], [(0, 0, 1), (4, 0, 1), (0, 4, 1)]
    vertices, triangles = np.array(near + far, "f"), np.array([(0, 1, 2), (3, 4, 5)], np.int32)
    picture, covered = rasterise(vertices, vertices, triangles, 8)
    assert picture[1, 2].tolist() == [2, 1, 1] and picture[1, 5].tolist() == [5, 1, 0] and not covered[7, 7]
    assert np.allclose(vertex_normals(vertices, triangles), (0, 0, 1))


@pytest.fixture
def perform(real_data, faces):
    fitter = Fitter(read_face_model(real_data / "ict_face_model.npz"))
    record = faces.read(np.flatnonzero((faces.table[["AU25", "AU12", "AU43"]] == 0).all(axis=1)))[0]
    points = chip_pixels(record["landmarks"].astype(float))
    actor = Actor(
        fitter.model, fitter(points, True), record["chip"], points, Mouths(np.empty(0), np.empty(0))
    )
    return lambda expression: actor.perform(expression, np.random.default_rng(0))


def test_landmarks_move_as_facs_says(perform):
    rest = perform({})[1]
    # An AU, a landmark, an axis, and the way that it moves in the picture.
    for au, point, axis, sign in [
        *((1, 21, 1, -1), (2, 18, 1, -1), (4, 20, 1, 1), (5, 37, 1, -1), (7, 41, 1, -1), (9, 31, 1, -1)),
        *((12, 48, 1, -1), (15, 48, 1, 1), (17, 57, 1, -1), (20, 54, 0, 1)),
    ]:
        weak, strong = (
            (perform({au: s})[1] - rest)[point, axis] * sign / eye_distance(rest) for s in (0.4, 1.2)
        )
        assert strong > max(weak, 0.01), au


def test_lids_and_lips_are_as_open_as_their_labels(perform):
    def eye_opening(expression):
        points = perform(expression)[1]
        return (points[[41, 47], 1] - points[[37, 43], 1]).mean()

    assert eye_opening({43: 0.5}) < 0.15 * eye_opening({})
    assert all(eye_opening(e) > 0.25 * eye_opening({}) for e in ({EYES_DOWN: 1.2}, {6: 1.2, 7: 1.2, 9: 1.2}))
    assert lip_intensity(perform({9: 1.2, 10: 1.2})[1]) < 0.5 < 2 < lip_intensity(perform({25: 1.0})[1])
    picture, points = perform({25: 1.0, 26: 1.2})
    x, y = points[[62, 66]].mean(0).round().astype(int)
    assert picture[y, x].mean() < 0.6 * perform({})[0][y, x].mean()


def test_shut_lids_are_skin_down_to_the_lashes():
    points, picture = chip_pixels(CHIP_FACE), np.full((CHIP_SIZE, CHIP_SIZE, 3), 200, np.float32)
    x, y = points[36:42].mean(0).round().astype(int)
    picture[y - 6 : y, x - 6 : x + 7] = 20  # smeared lashes
    shut = shut_lids(picture, points, 6, np.random.default_rng(0))
    assert shut[y - 4, x, 0] > 120 and shut[y - 1 : y + 2, x, 0].min() < shut[y - 4, x, 0]
    assert (shut[y + 8 :] == 200).all()


def test_the_command_adds_pictures_of_training_people_only(cli, real_data, drawn_manifest, tmp_path):
    table = pd.read_csv(drawn_manifest)[:30].copy()
    table = table.assign(image=f"{drawn_manifest.parent}/" + table["image"]).drop(
        columns=table.filter(like="AU")
    )
    table.to_csv(tmp_path / "m.csv", index=False)
    start = [
        "reenact",
        f"data.path={tmp_path / 'm.csv'}",
        f"reenact.face_model={real_data / 'ict_face_model.npz'}",
    ]
    for name in ("a é=1", "b"):
        assert cli(*start, "reenact.per_face=3", f"output={tmp_path / name}") == 0
    first, second = (read_manifest(tmp_path / name).table for name in ("a é=1", "b"))
    pd.testing.assert_frame_equal(first, second)
    new = first[first["reenacted"] == "1"]
    assert len(first) - len(new) == 30 and len(new) > 10 and set(new["split"]) == {"train"}
    assert first.groupby("subject")["split"].nunique().max() == 1 and (new["AU04"] == 1).any()
    assert cli("prepare", "data=manifest", f"data.path={tmp_path / 'b'}") == 0
    assert "not empty" in cli(*start, f"output={tmp_path / 'b'}")
    table.assign(AU01=1, AU12=1).to_csv(tmp_path / "m.csv", index=False)
    assert "can be re-enacted" in cli(*start, f"output={tmp_path / 'c'}")


@pytest.mark.parametrize("name", ["missing", ".", "text.npz", "other.npz", "array.npy"])
def test_a_wrong_face_model_is_named(cli, drawn_manifest, tmp_path, name):
    (tmp_path / "text.npz").write_text("<html>")
    np.savez(tmp_path / "other.npz", neutral=np.zeros(3))
    np.save(tmp_path / "array.npy", np.zeros(3))
    error = cli(
        "reenact",
        f"data.path={drawn_manifest}",
        f"reenact.face_model={tmp_path / name}",
        f"output={tmp_path / 'o'}",
    )
    assert ("no such file" if name == "missing" else "is not ICT-FaceKit") in error and "\n" not in error
