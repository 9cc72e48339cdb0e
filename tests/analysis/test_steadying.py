import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occaware.analysis.answers import Answers, FrameFaces
from occaware.analysis.found import FoundFaces
from occaware.analysis.steadying import Steadier
from occaware.core.alignment import STANDARD_CHIP, Alignment
from occaware.core.decision import Decisions
from occaware.core.faces import ChipOutputs, Faces
from tests.support import au_spec, mean_face_outputs

SPEC = au_spec("intensities", aus=("AU12", "AU43"))


def frame(seconds, logit, visibility=1.0, face_id=0):
    outputs = mean_face_outputs(
        logits=[[logit, logit]], intensities=[[logit, logit]], visibility=np.full((1, 70), visibility)
    )
    place = Alignment.at(np.array([[100.0, 100.0]]), 50)
    faces = Faces.from_chips(ChipOutputs(**outputs), place, STANDARD_CHIP)
    return FrameFaces(
        "v", 0, seconds, (200, 200), FoundFaces(np.array([face_id]), faces, faces.fitted, place)
    )


def steady(frames):
    return Steadier(SPEC)(Answers.of(SPEC, frames))


def changes(values):
    return np.count_nonzero(np.diff(np.nan_to_num(values, nan=-1)))


def test_noise_at_the_threshold_does_not_change_the_answer():
    frames = [frame(i / 30, noise) for i, noise in enumerate(np.random.default_rng(0).normal(0, 0.4, 150))]
    assert changes(Answers.of(SPEC, frames).decisions.present[:, 0]) > 50
    assert changes(steady(frames).decisions.present[:, 0]) <= 1


@pytest.mark.parametrize("rate", [5, 15, 30, 120])
def test_an_onset_takes_as_long_at_any_frame_rate(rate):
    times = np.arange(2 * rate) / rate
    decisions = steady([frame(t, 4 if t > 1 else -4) for t in times]).decisions
    assert 1.1 <= times[decisions.present[:, 0].argmax()] <= 1.2
    assert np.interp(1.2, times, decisions.probabilities[:, 0]) == pytest.approx(0.82, abs=0.01)


def test_a_blink_stays_crisp_and_is_no_lasting_closure():
    closed = [i in (10, 11) or i >= 30 for i in range(60)]
    answers = steady([frame(i / 30, 4 if shut else -4) for i, shut in enumerate(closed)])
    assert answers.decisions.present[:, 1].tolist() == closed
    assert (answers.lasting_probabilities[:, 1] > 0.5).tolist() == [False] * 45 + [True] * 15


def test_a_hand_near_the_limit_does_not_toggle_the_answer():
    seen = np.random.default_rng(0).normal(0.6, 0.1, 90)
    decisions = steady([frame(i / 30, 4, value) for i, value in enumerate(seen)]).decisions
    assert changes(decisions.present[:, 0]) <= 2


def test_a_cover_withdraws_the_answer_at_once_and_it_returns_soon():
    decisions = steady([frame(i / 30, 4, float(not 10 <= i < 20)) for i in range(40)]).decisions
    assert np.flatnonzero(~decisions.answered[:, 0]).tolist() == list(range(10, 26))


def test_faces_do_not_mix():
    decisions = steady([frame(i // 2 / 30, 8 * (i % 2) - 4, face_id=i % 2) for i in range(20)]).decisions
    assert decisions.present[:, 0].tolist() == [0, 1] * 10 and np.ptp(decisions.probabilities[::2, 0]) < 1e-6


@given(st.integers(0, 999), st.integers(1, 9))
def test_pieces_and_snapshots_change_nothing(seed, size):
    random = np.random.default_rng(seed)
    times = random.choice([0, 0.02, 0.04, 0.1, 0.7, 1.5], 24, p=[0.1, 0.3, 0.3, 0.2, 0.05, 0.05]).cumsum()
    frames = [frame(t, random.normal(), random.uniform(0.3, 1.2), random.integers(2)) for t in times]
    pieces, snapshot = [], {}
    for first in range(0, len(frames), size):
        steadier = Steadier(SPEC)
        steadier.restore(snapshot)
        pieces.append(steadier(Answers.of(SPEC, frames[first : first + size])).decisions)
        snapshot = steadier.snapshot()
    whole = steady(frames).decisions
    for name, values in vars(Decisions.concatenate(pieces)).items():
        assert np.allclose(values, getattr(whole, name), atol=1e-6), name
