"""Putting occluders on a batch of faces, on the batch's device.

Images are (n, 3, size, size) RGB from 0 to 1, and landmarks (n, 70, 2) from -1 to 1.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.alignment import CHIP_FACE
from occaware.core.landmarks import STABLE
from occaware.data.occlusion.templates import KINDS, cutout_templates, drawn_templates
from occaware.data.sample_random import SampleRandom
from occaware.data.tensors import cell_centres

KIND_NAMES = list(KINDS)
_ANCHORS = [*STABLE, 4, 6, 8, 10, 12]
# Where a held thing lands: on the mouth most often, else an eye, the nose, the chin or a cheek.
_TARGETS = [62, 62, 62, 57, 48, 54, 68, 69, 68, 69, 27, 30, 8, 3, 13]
_SKIN_POINTS = [(2, 31), (14, 35), (41, 48), (46, 54), (28, 30)]  # midpoints that lie on bare skin
_BENDING_PENALTY = 0.08
_COARSE = 16


class Occluded(NamedTuple):
    images: Tensor
    alpha: Tensor  # (n, 1, size, size)
    visible: Tensor  # (n, 70): 1 where the occluder leaves a landmark in view


def sample_at(images: Tensor, points: Tensor) -> Tensor:
    """(n, channels, points) values at (n, points, 2)."""
    return functional.grid_sample(images, points[:, None], padding_mode="border", align_corners=False)[
        :, :, 0
    ]


def _monomials(points: Tensor) -> Tensor:
    x, y = points.unbind(-1)
    # Clamped, so that the bend cannot fold back and show a template twice.
    u, v = x.clamp(-1, 1), y.clamp(-1, 1)
    return torch.stack([torch.ones_like(x), x, y, u * u, u * v, v * v], -1)


class Occluder(nn.Module):
    """A bank of templates. A kind's cut-outs replace its drawn ones, or join them if `mix`."""

    bank: Tensor
    first: Tensor
    count: Tensor
    placement: Tensor
    anchors: Tensor
    anchor_places: Tensor
    targets: Tensor
    skin_points: Tensor
    penalty: Tensor

    def __init__(
        self,
        kinds: Iterable[str],
        variants: int,
        seed: int,
        cutouts: Mapping[str, str | None] | None = None,
        mix: bool = False,
    ) -> None:
        super().__init__()
        groups = {
            kind: _templates(kind, variants, seed, (cutouts or {}).get(kind), mix) for kind in set(kinds)
        }
        counts = np.array([len(groups.get(kind, ())) for kind in KIND_NAMES])
        bank = np.concatenate([groups[kind] for kind in KIND_NAMES if kind in groups])
        buffers = {
            "bank": torch.from_numpy(bank).permute(0, 3, 1, 2).contiguous(),
            "first": torch.tensor(counts.cumsum() - counts),
            "count": torch.tensor(counts),
            "placement": torch.tensor(
                [("worn", "held", "behind").index(k.placement) for k in KINDS.values()]
            ),
            "anchors": torch.tensor(_ANCHORS),
            "anchor_places": torch.tensor(CHIP_FACE[_ANCHORS], dtype=torch.float32),
            "targets": torch.tensor(_TARGETS),
            "skin_points": torch.tensor(_SKIN_POINTS),
            "penalty": torch.diag(torch.tensor([1e-6] * 3 + [_BENDING_PENALTY] * 3)),
        }
        for name, value in buffers.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, images: Tensor, landmarks: Tensor, kinds: Tensor, random: SampleRandom) -> Occluded:
        """`kinds` holds one index into KIND_NAMES per face."""
        layer = self.layer(images, landmarks, kinds, random)
        alpha = layer[:, 3:]
        visible = (sample_at(alpha, landmarks)[:, 0] < 0.5).float()
        shadow = _drop_shadow(alpha) * random.uniform(0, 0.4).view(-1, 1, 1, 1)
        covered = torch.addcmul(layer[:, :3], images, (1 - alpha) * (1 - shadow))
        return Occluded(covered.clamp_(0, 1), alpha, visible)

    def layer(
        self, images: Tensor, landmarks: Tensor, kinds: Tensor, random: SampleRandom, reach: float = 1.0
    ) -> Tensor:
        """(n, 4, size, size): each face's occluder, placed and lit, with premultiplied alpha.

        It spans `reach` times the images, at their resolution.
        """
        size = round(images.shape[-1] * reach)
        templates = self.bank[self.first[kinds] + random.below(self.count[kinds])].float()
        warp = self._warp(landmarks, self.placement[kinds], random)
        grid = (_monomials(reach * cell_centres(size, images.device)) @ warp).view(-1, size, size, 2)
        # The border repeats, which gives a hand its forearm.
        layer = functional.grid_sample(templates, grid, padding_mode="border", align_corners=False)
        colour, slope = self._light(images, landmarks, templates, kinds, random)
        across = torch.linspace(-reach, reach, size, device=images.device)
        layer[:, :3] *= (colour[..., None] * (1 + slope[:, None, None] * across))[:, :, None] / 255
        layer[:, 3:] /= 255
        return layer

    def _warp(self, landmarks: Tensor, placement: Tensor, random: SampleRandom) -> Tensor:
        """(n, 6, 2) coefficients of a quadratic map from the image to the template."""
        terms = _monomials(landmarks[:, self.anchors])
        worn, _ = torch.linalg.solve_ex(terms.mT @ terms + self.penalty, terms.mT @ self.anchor_places)
        worn = worn * random.uniform(0.95, 1.05)[:, None, None]
        worn[:, 0] += random.around(0.025, 2)

        across = landmarks[:, 16] - landmarks[:, 0]
        reach = across.norm(dim=1) * random.uniform(0.58, 0.85)
        angle = torch.atan2(across[:, 1], across[:, 0]) + random.uniform(-1.3, 1.3)
        rows = torch.arange(len(landmarks), device=landmarks.device)
        target = landmarks[rows, self.targets[random.below(len(_TARGETS))]]
        held = _similarity(target + random.around(0.14, 2) * reach[:, None], reach, angle)
        behind = _similarity(random.around(0.15, 2), random.uniform(0.8, 1.25), random.uniform(-0.3, 0.3))

        warp = torch.stack([worn, held, behind], 1)[rows, placement]
        warp[:, :, 0] *= torch.where(random.chance(0.5), -1, 1)[:, None]
        return warp

    def _light(
        self, images: Tensor, landmarks: Tensor, templates: Tensor, kinds: Tensor, random: SampleRandom
    ) -> tuple[Tensor, Tensor]:
        """An (n, 3) gain that suits the face, and the (n,) slope of its light from left to right."""
        coarse = functional.adaptive_avg_pool2d(images, _COARSE)
        patches = sample_at(coarse, landmarks[:, self.skin_points].mean(2)) + 0.02
        skin = patches.mean(2)
        left, right = patches[:, :, 0:4:2].mean((1, 2)), patches[:, :, 1:4:2].mean((1, 2))
        exposure = (coarse.amax((1, 2, 3)) / 0.8).clamp(0.35, 1.05)
        cast = (skin / skin.mean(1, keepdim=True)) ** random.uniform(0, 0.3)[:, None]
        sums = templates[:, :, ::4, ::4].sum((2, 3)) + 1
        to_skin = skin * sums[:, 3:] / sums[:, :3]
        is_hand = (kinds == KIND_NAMES.index("hand"))[:, None]
        colour = torch.where(is_hand, to_skin, exposure[:, None] * cast)
        colour = colour * random.uniform(0.82, 1.15)[:, None] * (1 + random.around(0.04, 3))
        return colour, ((right - left) / (right + left)).clamp(-0.5, 0.5)


def _templates(kind: str, variants: int, seed: int, source: str | None, mix: bool) -> np.ndarray:
    if source is None:
        return drawn_templates(kind, variants, seed)
    cutouts = cutout_templates(kind, source)
    if not mix:
        return cutouts
    repeated = np.repeat(cutouts, max(1, variants // len(cutouts)), 0)  # about half of the draws
    return np.concatenate([repeated, drawn_templates(kind, variants, seed)])


def _similarity(centre: Tensor, reach: Tensor, angle: Tensor) -> Tensor:
    cos, sin = torch.cos(angle) / reach, torch.sin(angle) / reach
    linear = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
    return functional.pad(torch.cat([-centre[:, None] @ linear, linear], 1), (0, 0, 0, 3))


def _drop_shadow(alpha: Tensor) -> Tensor:
    soft = functional.adaptive_avg_pool2d(alpha, _COARSE)
    return functional.interpolate(soft, alpha.shape[-2:], mode="bilinear")
