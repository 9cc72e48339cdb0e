from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from occaware.data.augmentation import faces_of, mirror_half, reframe
from occaware.data.batches import Batches, fixed_plans
from occaware.face_parts.boxes import CROPS
from occaware.face_parts.crops import Parts
from occaware.faces import chips
from occaware.faces.landmarks import MEAN_FACE, MIRROR
from occaware.occlusion.dice import Dice
from occaware.occlusion.placement import sample_at

number = partial(st.floats, allow_subnormal=False)  # training flushes them to zero
poses = st.builds(
    lambda x, y, size, angle: np.array([complex(x, y), size * np.exp(1j * angle)]),
    *(number(400, 600), number(400, 600), number(30, 380), number(-3, 3)),
)


@given(poses)
def test_a_pose_is_recovered_from_its_landmarks(pose):
    points = chips.to_image(pose, chips.CHIP_FACE)
    assert np.allclose(chips.pose_from_landmarks(points), pose)
    assert np.allclose(chips.to_chip(pose, points), chips.CHIP_FACE)


@given(poses)
def test_chip_pixels_come_from_where_the_pose_says(pose):
    coordinates = np.stack(np.meshgrid(*[np.arange(1000, dtype=np.float32)] * 2), -1)
    chip = chips.cut_chip(coordinates, pose)
    expected = chips.to_image(pose, (np.array([[100, 60]]) * 2 + 1) / chips.CHIP_SIZE - 1)
    assert np.allclose(chip[60, 100], expected[0], atol=0.2)


def test_mirror_order_matches_the_mean_face():
    assert np.allclose(MEAN_FACE[MIRROR] * (-1, 1), MEAN_FACE)
    assert MEAN_FACE[45, 0] > 0 > MEAN_FACE[36, 0]


def test_crops_hold_the_brows_and_the_chin():
    points = torch.tensor(chips.CHIP_FACE).float()
    boxes = dict(zip(CROPS, Parts().boxes(points[None])[0], strict=True))
    for name, held in {"right_eye": range(17, 22), "left_eye": range(22, 27), "mouth": [8, 48, 54]}.items():
        assert ((points[list(held)] - boxes[name][:2]).abs() < boxes[name][2:]).all()


@pytest.mark.parametrize("mirror", [False, True])
def test_landmarks_follow_the_pixels_through_augmentation(faces, mirror):
    batch = Batches(faces, fixed_plans(np.arange(8), ["none"], 8, 0))[0]
    ramp = (torch.arange(160) * 1.5).byte()
    batch = batch._replace(
        chips=torch.stack([*torch.meshgrid(ramp, ramp, indexing="xy"), ramp.expand(160, 160)], -1).expand(
            8, -1, -1, -1
        )
    )
    before = sample_at(faces_of(batch).images, batch.landmarks)
    moved = reframe(faces_of(mirror_half(batch) if mirror else batch), Dice(batch.dice), 112, 0, 0)
    after = sample_at(moved.images, moved.landmarks)
    eyes = (68, 69) if mirror else (68, 68)
    assert torch.allclose(before[:4, :, eyes[0]], after[:4, :, eyes[1]], atol=0.01)
