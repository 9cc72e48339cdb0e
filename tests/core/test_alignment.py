from functools import partial

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from occaware.core.alignment import CHIP_FACE, CHIP_SIZE, Alignment, ChipGeometry
from occaware.core.landmarks import MEAN_FACE, MIRROR
from occaware.media.chips import cut_chip

number = partial(st.floats, allow_subnormal=False)  # training flushes them to zero
alignments = st.builds(
    lambda x, y, scale, angle: Alignment.at(np.array([x, y]), scale, angle),
    *(number(400, 600), number(400, 600), number(30, 380), number(-3, 3)),
)


@given(alignments)
def test_an_alignment_is_recovered_from_its_landmarks(alignment):
    points = alignment.to_image(CHIP_FACE)
    assert Alignment.from_landmarks(points).distance(alignment) < 1e-9
    assert np.allclose(alignment.to_chip(points), CHIP_FACE)


@given(alignments)
def test_chip_pixels_come_from_where_the_alignment_says(alignment):
    coordinates = np.stack(np.meshgrid(*[np.arange(1000, dtype=np.float32)] * 2), -1)
    expected = alignment.to_image((np.array([[100, 60]]) * 2 + 1) / CHIP_SIZE - 1)
    assert np.allclose(cut_chip(coordinates, alignment)[60, 100], expected[0], atol=0.2)


@given(alignments)
def test_another_geometry_frames_the_same_face(alignment):
    placed = ChipGeometry(128, 3.0, (0.1, 0.6)).place(alignment)
    assert np.allclose(placed.to_image((MEAN_FACE - (0.1, 0.6)) / 1.5), alignment.to_image(CHIP_FACE))


def test_mirror_order_matches_the_mean_face():
    assert np.allclose(MEAN_FACE[MIRROR] * (-1, 1), MEAN_FACE)
    assert MEAN_FACE[45, 0] > 0 > MEAN_FACE[36, 0]
