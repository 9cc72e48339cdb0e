"""From landmarks to part boxes, part scores and crops, for a batch on any device."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core import part_boxes
from occaware.core.facs import PARTS
from occaware.core.landmarks import COUNT, part_means
from occaware.models.network import NetworkOutputs

_VISIBILITY_REACH = 0.15  # how far a landmark's visibility is taken to hold, in chip units


class Parts(nn.Module):
    centre_weights: Tensor
    centre_shifts: Tensor
    half_sizes: Tensor
    unit_weights: Tensor
    score_weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in {
            "centre_weights": part_boxes.CENTRE_WEIGHTS,
            "centre_shifts": part_boxes.CENTRE_SHIFTS,
            "half_sizes": part_boxes.HALF_SIZES,
            "unit_weights": part_boxes.UNIT_WEIGHTS,
            "score_weights": part_means(np.eye(COUNT), PARTS),
        }.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def unit(self, points: Tensor) -> Tensor:
        """(n, 1) outer eye-corner distance that the face would have if it were frontal."""
        return (points * self.unit_weights).sum((1, 2))[:, None].clamp(min=0.05)

    def boxes(self, points: Tensor) -> Tensor:
        """(n, len(CROPS), 4): centre x and y, half width and half height, in chip units."""
        unit = self.unit(points)[:, None]
        return torch.cat(
            [self.centre_weights @ points + self.centre_shifts * unit, self.half_sizes * unit], -1
        )

    def sigma_scores(self, found: NetworkOutputs, radius: Tensor | float) -> Tensor:
        """(n, 70) chance that a landmark lies within `radius` eye distances of its estimate."""
        return 1 - torch.exp(-((radius * self.unit(found.landmarks)) ** 2) / (2 * found.sigma**2))

    def part_scores(self, landmark_scores: Tensor) -> Tensor:
        """(n, 70) to (n, 4), in the order of PARTS."""
        return landmark_scores @ self.score_weights


def box_grid(box: Tensor, size: tuple[int, int]) -> Tensor:
    """(n, height, width, 2) centres of a box's cells. A negative half width mirrors it."""
    down, across = ((torch.arange(n, device=box.device) * 2 + 1) / n - 1 for n in size)
    x, y = box[:, :1] + box[:, 2:3] * across, box[:, 1:2] + box[:, 3:] * down
    # As a matrix product: broadcasting over an axis of length 2 costs as much as the cropping.
    rows = torch.stack([torch.ones_like(y), y], -1)
    columns = torch.stack([x, torch.zeros_like(x), torch.zeros_like(x), torch.ones_like(x)], 1)
    with torch.autocast(box.device.type, enabled=False):
        return (rows @ columns.view(-1, 2, 2, size[1]).mT.flatten(2)).view(-1, *size, 2)


def crop(images: Tensor, box: Tensor, size: tuple[int, int]) -> Tensor:
    return functional.grid_sample(images, box_grid(box, size), align_corners=False)


def score_map(points: Tensor, scores: Tensor, box: Tensor, size: tuple[int, int]) -> Tensor:
    """(n, 1, height, width): landmark scores spread over a box's cells."""
    with torch.autocast(box.device.type, enabled=False):
        # Minus half the squared distance, less a term per cell that the softmax ignores.
        closeness = box_grid(box, size).flatten(1, 2) @ points.mT - points.square().sum(-1)[:, None] / 2
        return ((closeness / _VISIBILITY_REACH**2).softmax(-1) @ scores[..., None]).view(-1, 1, *size)
