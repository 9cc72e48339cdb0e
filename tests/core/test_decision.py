import numpy as np
import pytest

from occaware.core.alignment import Alignment
from occaware.core.decision import decide
from occaware.core.faces import ChipOutputs, Faces
from occaware.core.facs import POINTS
from tests.support import au_spec, mean_face_outputs


def decided(aus=("AU01", "AU12"), scale=80, height=200, **outputs):
    spec, alignment = au_spec(aus=aus), Alignment.at(np.array([[100, 100]]), scale)
    faces = Faces.from_chips(ChipOutputs(**mean_face_outputs(**outputs)), alignment, spec.chip)
    return decide(spec, faces, np.array([[200, height]]))[0]


def test_a_good_view_is_answered():
    assert decided().present.tolist() == [0, 1] and decided().reliability.tolist() == [1, 1]


@pytest.mark.parametrize(
    "poor",
    [
        {"scale": 15},
        {"confidence": [0.8]},
        {"clarity": [0.3]},
        {"head_pose": [[-45, 0, 0]]},
        {"head_pose": [[0, 45, 0]]},
    ],
)
def test_a_poor_view_gets_a_guess_and_no_answer(poor):
    assert np.isnan(decided(**poor).present).all() and decided(**poor).above_threshold.tolist() == [
        False,
        True,
    ]


def test_a_landmark_outside_the_picture_is_hidden():
    assert decided(height=110).reliability.tolist() == [1, 0]


def test_head_and_eye_aus_do_not_need_the_mouth():
    masked = np.ones((1, 70))
    masked[:, POINTS["mouth"] + POINTS["nose"]] = 0
    aus = ("AU12", "AU51", "AU58", "AU61", "AU69")
    assert decided(aus, visibility=masked, logits=[[0] * 5]).answered.tolist() == [False, *[True] * 4]
