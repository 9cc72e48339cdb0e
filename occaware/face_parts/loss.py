"""Losses of the face part model."""

import torch
from torch import Tensor
from torch.nn import functional


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def gaussian_nll(points: Tensor, sigma: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Equation 1 of Wally et al., with equal weights over the known landmarks."""
    variance = sigma**2
    return _weighted_mean(variance.log() + (points - targets).square().sum(-1) / (2 * variance), known)


def mean_distance(points: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    return _weighted_mean(((points - targets).square().sum(-1) + 1e-6).sqrt(), known)


def masked_bce(logits: Tensor, targets: Tensor) -> Tensor:
    """NaN targets are unknown."""
    losses = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return _weighted_mean(losses, ~torch.isnan(targets))
