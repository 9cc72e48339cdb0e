"""Harder views for the single-pass network: harsh light, and views too poor to answer from.

Images are (n, 3, size, size) RGB from 0 to 1. Most changes are made in place, to a share of a shuffled batch.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from occaware.data.sample_random import SampleRandom
from occaware.data.tensors import cell_centres

_BLUR = (0.011, 0.13)  # standard deviations, in chip units
_CLEAR_BLUR = (0.05, 0.068)  # from answerable to not
_CLEAR_CONTRAST = (0.018, 0.03)  # a chip's standard deviation, from not answerable to answerable


def _per_image(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


def _log_uniform(random: SampleRandom, low: float, high: float) -> Tensor:
    return random.uniform(math.log(low), math.log(high)).exp()


def turn_grey(images: Tensor) -> None:
    images[:] = images.mean(1, keepdim=True)


def change_tone(images: Tensor, random: SampleRandom) -> None:
    """Gamma for all, and a third turn grey. Half get the contrast and sharpness of a studio photo."""
    turn_grey(images[1::3])
    images.pow_(_per_image(_log_uniform(random, 0.65, 1.55)))
    some, quarter = slice(1, None, 2), images.shape[-1] // 4
    studio = images[some]
    face = studio[:, 1, quarter:-quarter, quarter:-quarter]
    level, spread = _per_image(face.mean((1, 2))), _per_image(face.std((1, 2)))
    sharpening, contrast, brightness = (
        _per_image(random.uniform(*limits)[some]) for limits in ((0, 1.2), (0.1, 0.24), (0.25, 0.9))
    )
    detail = studio - functional.avg_pool2d(studio, 3, 1, 1, count_include_pad=False)
    gain = (contrast / (spread + 0.01)).clamp(max=3.5)
    studio.copy_(((studio + sharpening * detail - level) * gain + brightness).clamp_(0, 1))


def blur_and_darken(images: Tensor, random: SampleRandom) -> Tensor:
    """Blurs some and darkens a few. Returns each image's (n,) clarity, 0 to 1."""
    blurred, dark = slice(3, None, 9), slice(6, None, 17)  # odd steps meet every other change
    sigma = _log_uniform(random, *_BLUR)[blurred]
    steps = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    kernels = (-((steps[:, None] - steps) ** 2) / (2 * _per_image(sigma) ** 2)).clamp(min=-20).softmax(-1)
    images[blurred] = kernels @ images[blurred] @ kernels.mT
    images[dark] = (images[dark] * _per_image(_log_uniform(random, 0.02, 1)[dark]) * 255).round() / 255
    clarity = _ramp(images[:, 1, ::4, ::4].std((1, 2)), *_CLEAR_CONTRAST)
    clarity[blurred] *= 1 - _ramp(sigma, *_CLEAR_BLUR)
    return clarity


def turn_over(images: Tensor, random: SampleRandom) -> Tensor:
    """Turns a few upside down or on their side. Returns which of the (n,) are still upright."""
    turns, some = random.below(5), slice(7, None, 13)  # 0 leaves it, and 2 and 4 are upside down
    upright, original = torch.ones_like(turns, dtype=torch.bool), images[some].clone()
    for draw, quarters in ((1, 1), (2, 2), (3, 3), (4, 2)):
        images[some] = torch.where(
            _per_image(turns[some] == draw), original.rot90(quarters, (2, 3)), images[some]
        )
    upright[some] = turns[some] == 0
    return upright


def mirrored_twins(images: Tensor, random: SampleRandom) -> Tensor:
    """New images of the same expressions: mirrored, moved, stretched, and often cropped close."""
    across, down = (random.uniform(-0.1, 0.1).exp() for _ in range(2))
    angle, shift = random.uniform(-0.1, 0.1), random.around(0.08, 2)
    linear = torch.stack(
        [-across * angle.cos(), -across * angle.sin(), -down * angle.sin(), down * angle.cos()], 1
    )
    size = images.shape[-1]
    grid = torch.baddbmm(
        shift[:, None], cell_centres(size, images.device).expand(len(images), -1, -1), linear.view(-1, 2, 2)
    )
    edges = torch.stack([random.uniform(0.7, 1.2) for _ in range(4)], 1)[:, None]
    grid = grid.clamp_(-edges[..., :2], edges[..., 2:]).view(-1, size, size, 2)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
