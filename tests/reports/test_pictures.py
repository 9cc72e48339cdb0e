import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Polygon

import occaware
from occaware.core.landmarks import COLUMNS, MEAN_FACE
from occaware.media.images import write_image
from occaware.reports.class_figures import ClassOverTime, seat_map
from tests.analysis.made_tables import person, together

TABLE = together(person(seconds=10, acts=[("AU12", 2, 4)], hidden=[("mouth", 6, 8)]), person(1, seconds=10))
AU12 = 6  # its row
PICTURE = np.zeros((240, 360, 3), np.uint8)


def test_a_timeline_has_the_episodes_and_the_unseen_time_in_their_rows():
    figure = occaware.plot_timeline(TABLE, face_id=0)
    (axis,) = figure.axes
    smile, hidden = (patch.get_path().get_extents() for patch in axis.findobj(PathPatch))
    assert np.allclose([smile.intervalx, hidden.intervalx], [(2, 4), (6, 8)], atol=0.15)
    assert axis.texts[int(smile.y0)].get_text() == "AU12 Lip corner puller"
    assert axis.texts[int(hidden.y0)].get_text() == "Mouth hidden"
    assert np.flatnonzero(axis.images[0].get_array()[AU12]).tolist() == list(range(150, 200))
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_timeline_asks_whose_and_draws_on_given_axes():
    with pytest.raises(occaware.OccawareError, match="face_id is None; choose from 0, 1"):
        occaware.plot_timeline(TABLE)
    figure = Figure()
    assert occaware.plot_timeline(occaware.summarize(TABLE), 1, "class.mp4", figure.subplots(2)[1]) is figure


def test_the_heat_map_is_the_share_of_those_that_could_be_told():
    masked = person(2, seconds=10, hidden=[("mouth", 0, 10)])
    figure = ClassOverTime(occaware.summarize(together(TABLE, masked)), "class.mp4").action_units()
    shares = figure.axes[0].images[0].get_array()[AU12]
    assert [shares[len(shares) * second // 10] for second in (1, 3, 7)] == [0, 0.5, 0]


def test_ids_in_one_place_share_a_seat():
    faces = occaware.summarize(together(TABLE, person(2, seconds=1, box_x=50.0))).faces
    assert [text.get_text() for text in seat_map(faces).axes[0].texts] == ["0, 2", "1"]


def test_results_are_drawn_on_a_picture(tmp_path):
    smiling, covered = (occaware.draw(PICTURE, TABLE[TABLE["frame"] == frame]).axes[0] for frame in (75, 175))
    assert smiling.texts[0].get_text().startswith("Face 0\nAU12 Lip corner puller (")
    assert covered.texts[0].get_text().endswith("Cannot tell AU 12 17 20 25 26:\nmouth covered")
    with pytest.raises(occaware.OccawareError, match="of 250 pictures"):
        occaware.draw(PICTURE, TABLE)

    write_image(tmp_path / "a.png", PICTURE)
    photos = together(*(person(seconds=0.04, name=str(tmp_path / name)) for name in ("a.png", "b.png")))
    points = dict(zip(COLUMNS, (60 * MEAN_FACE + 85).T.ravel(), strict=True))
    photos = photos.reindex(columns=[*photos, *COLUMNS]).fillna(points)
    assert len(occaware.draw(tmp_path / "a.png", photos).findobj(Polygon)) == 4
