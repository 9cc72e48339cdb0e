import numpy as np
import pytest

from occaware.core.alignment import Alignment
from occaware.core.head_pose import STABLE_FACE, angles_of, head_pose_from_landmarks, rotation_of
from occaware.core.landmarks import MEAN_FACE, STABLE


def seen_at(*angles):
    points = np.zeros((70, 2))
    points[STABLE] = 90 * (STABLE_FACE @ rotation_of(np.array(angles)).T)[:, :2] + (300, 200)
    return points


def test_the_signs():
    nose, left_eye = STABLE.index(30), 45
    assert STABLE_FACE[nose, 2] < 0  # towards the camera
    frontal = seen_at(0, 0, 0)
    assert seen_at(20, 0, 0)[30, 0] > frontal[30, 0] and seen_at(0, 20, 0)[30, 1] < frontal[30, 1]
    assert seen_at(0, 0, 20)[left_eye, 1] > frontal[left_eye, 1]  # the picture's right side drops


@pytest.mark.parametrize("angles", [(0, 0, 0), (40, -25, 10), (-60, 15, -170)])
def test_angles_are_recovered(angles):
    assert np.allclose(angles_of(rotation_of(np.array(angles))), angles)
    assert np.allclose(head_pose_from_landmarks(seen_at(*angles)), angles)


def test_turning_the_picture_changes_roll_alone():
    turned = Alignment.at(np.zeros(2), 2, np.radians(50)).to_image(seen_at(30, -20, 5))
    assert np.allclose(head_pose_from_landmarks(turned), (30, -20, 55))


def test_the_mean_face_is_frontal():
    assert np.allclose(head_pose_from_landmarks(MEAN_FACE), 0)
