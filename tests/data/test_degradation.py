import numpy as np
import torch

from occaware.data.augmentation import to_images
from occaware.data.degradation import blur_and_darken, turn_over
from occaware.data.sample_random import SampleRandom, draw_uniforms


def batch(faces):
    images = to_images(torch.from_numpy(faces.read(np.zeros(256, int))["chip"][:, ::2, ::2].copy()))
    return images.clone(), images, SampleRandom(draw_uniforms(np.arange(256), 0))


def test_clarity_falls_only_for_the_darkest_and_most_blurred(faces):
    plain, images, random = batch(faces)
    clarity = blur_and_darken(images, random)
    edges = images.diff(dim=-1).abs().amax((1, 2, 3))
    assert (clarity[(images == plain).flatten(1).all(1)] == 1).all() and (clarity == 0).sum() > 5
    assert edges[clarity == 0].max() < 0.4 * edges[0]


def test_turned_faces_are_reported(faces):
    plain, images, random = batch(faces)
    upright = turn_over(images, random)
    assert torch.equal(upright, (images == plain).flatten(1).all(1))
    assert any(torch.equal(image, plain[0].flip(1, 2)) for image in images[~upright])
