"""The detector's loss. Cells are given to faces by SimOTA (Ge et al., 2021), as YuNet's were."""

import torch
from torch import Tensor
from torch.nn import functional

from occaware.data.collage import Collages
from occaware.models.yunet import Cells

_CANDIDATES = 10
_CENTRE_RADIUS = 2.5  # strides
_BOX_WEIGHT, _POINT_WEIGHT = 2.0, 12.0
_MISTAKE_WEIGHT = 2.0  # faces are far denser in collages than in photos


def box_overlap(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of (..., 4) corners that broadcast."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return shared / (areas - shared + 1e-6)


@torch.no_grad()
def assign_cells(cells: Cells, truth: Collages) -> tuple[Tensor, Tensor]:
    """(n, cells) twice: the face that each cell must find, or -1; and whether a find there is a mistake."""
    boxes, strides = truth.boxes[:, :, None], cells.anchors[:, 2:]
    centres = cells.anchors[:, :2] + strides / 2
    inside = ((centres > boxes[..., :2]) & (centres < boxes[..., 2:])).all(-1)
    near = ((centres - (boxes[..., :2] + boxes[..., 2:]) / 2).abs() < _CENTRE_RADIUS * strides).all(-1)
    overlap = box_overlap(cells.boxes[:, None], boxes)
    cost = -(cells.scores[:, None] + 1e-4).log() - 3 * (overlap + 1e-4).log() + 1e3 * ~(inside & near)
    wanted = overlap.topk(_CANDIDATES).values.sum(-1, keepdim=True).long().clamp(1)
    limit = cost.topk(_CANDIDATES, largest=False).values.gather(-1, wanted - 1)
    chosen = (cost <= limit) & truth.counted[..., None]
    faces = torch.where(chosen.any(1), torch.where(chosen, cost, torch.inf).argmin(1), -1)
    excused = (overlap > 0.5) | ~truth.counted[..., None] & (inside | (overlap > 0.2))
    return faces, ~excused.any(1)


def detection_loss(cells: Cells, truth: Collages) -> Tensor:
    faces, mistaken = assign_cells(cells, truth)
    positive = faces >= 0
    pictures = positive.nonzero()[:, 0]
    boxes, points = truth.boxes[pictures, faces[positive]], truth.points[pictures, faces[positive]]
    overlap = box_overlap(cells.boxes[positive], boxes)
    sides = (boxes[:, 2:] - boxes[:, :2]).mean(1)[:, None, None]
    misses = (cells.points[positive].view(-1, 5, 2) - points.nan_to_num()).abs() * points.isfinite() / sides
    bce = functional.binary_cross_entropy_with_logits
    total = (
        bce(
            cells.face_logits,
            positive.float(),
            torch.where(positive, 1, _MISTAKE_WEIGHT * mistaken),
            reduction="sum",
        )
        + bce(cells.quality_logits[positive], overlap.detach(), reduction="sum")
        + _BOX_WEIGHT * (1 - overlap**2).sum()
        + _POINT_WEIGHT * misses.mean((1, 2)).sum()
    )
    return total / positive.sum().clamp(1)
