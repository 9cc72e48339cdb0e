import numpy as np
import pandas as pd
import pytest

from occaware import Analyzer, OccawareError
from occaware.analysis.data_frames import to_frame
from occaware.media.opencv import cv2
from occaware.media.video import Frame
from tests.support import scene


@pytest.fixture(scope="module")
def default():
    return Analyzer()


@pytest.fixture
def other(photo):
    """Someone else, as far as pixels go."""
    return np.ascontiguousarray(photo[:, ::-1, [0, 0, 1]])


def ids_of(analyzer, frames, rate=10):
    """Per frame, from left to right."""
    session = analyzer.session()
    tables = [session.process(image, i / rate).dropna(subset="face_id") for i, image in enumerate(frames)]
    return [table.sort_values("box_x")["face_id"].tolist() for table in tables]


@pytest.mark.parametrize("rate", [1, 30])
def test_a_cut_to_someone_in_the_same_place_starts_a_new_id(default, photo, other, rate):
    assert ids_of(default, [photo] * 3 + [other] * 3, rate) == [[0]] * 3 + [[1]] * 3


def test_someone_who_takes_a_seat_does_not_take_its_id(default, photo, other):
    frames = [scene(photo, 100)] * 2 + [scene(photo)] * 3 + [scene(other, 100)] * 2
    assert ids_of(default, frames)[-1] == [1]


def test_only_the_tile_that_changed_gets_a_new_id(default, photo, other):
    frames = [np.hstack([photo, photo])] * 2 + [np.hstack([photo, other])] * 2
    assert ids_of(default, frames) == [[0, 1]] * 2 + [[0, 2]] * 2


def test_a_sudden_mask_or_change_of_exposure_is_no_cut(default, photo):
    masked = cv2.ellipse(photo.copy(), (103, 132), (42, 30), 0, 0, 360, (150, 190, 230), -1)
    assert ids_of(default, [photo, photo, masked, photo, (photo * 0.6).astype(np.uint8)]) == [[0]] * 5


def test_walkers_keep_their_ids_at_one_frame_a_second(default, photo, other):
    def crossing(first, second):
        image = scene(photo, first, width=1100)
        image[:, second : second + other.shape[1]] = other
        return image

    frames = [crossing(0, 880), crossing(280, 600), crossing(740, 30)]
    assert ids_of(default, frames, 1) == [[0, 1], [0, 1], [1, 0]]


def test_an_id_outlasts_a_change_of_resolution(default, photo):
    small = scene(photo, 0, 400)
    assert ids_of(default, [small, small, cv2.resize(small, None, fx=2, fy=2), small], 30) == [[0, 1]] * 4


def test_a_restored_session_carries_on_as_if_unbroken(default, photo, other):
    frames = [Frame(i, i / 30, scene(other if i > 19 else photo, 40 + 2 * i, 400)) for i in range(24)]

    def rows(session, some):
        return pd.concat([to_frame(table) for table in session.tables([frame] for frame in some)])

    first, second = default.session(), default.session()
    rows(first, frames[:14])
    second.restore(first.snapshot())
    pd.testing.assert_frame_equal(rows(second, frames[14:]), rows(first, frames[14:]))


@pytest.mark.parametrize(("seconds", "cause"), [(0.5, "went back"), (np.nan, "finite"), ("2", "finite")])
def test_a_session_refuses_a_wrong_time_and_carries_on(default, photo, seconds, cause):
    session = default.session()
    session.process(photo, 1)
    with pytest.raises(OccawareError, match=cause):
        session.process(photo, seconds)
    assert session.process(photo, 1.1)[["frame", "face_id"]].to_numpy().tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("name", "fps", "ids"),
    [("speaker_view.mp4", None, 4), ("fast_walker.mp4", None, 1), ("fast_walker.mp4", 1, 1)],
)
def test_real_cuts_and_walks(real_data, name, fps, ids):
    assert Analyzer(fps=fps).analyze(real_data / "odd" / name)["face_id"].nunique() == ids
