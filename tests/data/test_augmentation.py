import numpy as np
import pytest
import torch

from occaware.core.alignment import Alignment, ChipGeometry
from occaware.data.augmentation import faces_of, mirror_half, recut, reframe
from occaware.data.batches import Batches, fixed_plans
from occaware.data.occlusion.placement import sample_at
from occaware.data.sample_random import SampleRandom


@pytest.fixture
def batch(faces):
    return Batches(faces, fixed_plans(np.arange(8), ["none"], 8, 0))[0]


@pytest.mark.parametrize("mirror", [False, True])
def test_landmarks_follow_the_pixels_through_augmentation(faces, batch, mirror):
    ramp = (torch.arange(160) * 1.5).byte()
    chip = torch.stack([*torch.meshgrid(ramp, ramp, indexing="xy"), ramp.expand(160, 160)], -1)
    batch = batch._replace(chips=chip.expand(8, -1, -1, -1))
    before = sample_at(faces_of(batch).images, batch.landmarks)
    moved = faces_of(mirror_half(batch, faces.aus) if mirror else batch)
    moved = reframe(recut(moved, ChipGeometry(128, 1.9, (0.05, 0.3))), SampleRandom(batch.randoms), 112, 0, 0)
    after = sample_at(moved.images, moved.landmarks)
    assert torch.allclose(before[:4, :, 68], after[:4, :, 69 if mirror else 68], atol=0.01)


def test_each_target_mirrors_by_its_own_rule(batch):
    aus = ["AU12", "AU51", "AU52", "AU55", "AU61", "AU62"]
    labels, angles = torch.tensor([[1.0, 1, 0, 1, 0, 1]] * 8), torch.tensor([[10.0, 20, 30]] * 8)
    mirrored = mirror_half(batch._replace(aus=labels, intensities=3 * labels, head_pose=angles), aus)
    assert mirrored.aus[0].nan_to_num(9).tolist() == [1, 0, 1, 9, 1, 0]  # AU55 has no AU56 to swap with
    assert mirrored.intensities[0].nan_to_num(9).tolist() == [3, 0, 3, 9, 3, 0]
    assert mirrored.head_pose[0].tolist() == [-10, 20, -30]
    assert torch.equal(mirrored.aus[4:], labels[4:]) and torch.equal(mirrored.head_pose[4:], angles[4:])


def test_roll_follows_the_rotation_that_reframing_reports(batch):
    faces = faces_of(batch._replace(head_pose=torch.tensor([[10.0, 20, 0]] * 8)))
    moved = reframe(faces, SampleRandom(batch.randoms), 112, rough=1, cut=0)
    tilt = np.degrees(Alignment.from_landmarks(moved.landmarks.numpy()).angle)
    assert np.abs(tilt).max() > 10 and np.allclose(moved.rotation, tilt, atol=0.01)
    assert np.allclose(moved.head_pose, [(10, 20, roll) for roll in tilt], atol=0.01)
