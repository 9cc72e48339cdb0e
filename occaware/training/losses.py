"""The losses of the AU models and of the face part model."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.arrays import Array


def default_beta(faces: int) -> float:
    """Grows with the set: the published 0.99 weighs all classes of over 460 samples alike."""
    return 1 - 10 / max(faces, 100)


class BalancedBCE(nn.Module):
    """Class-balanced binary cross entropy (Cui et al., 2019) that ignores unknown labels."""

    weights: Tensor  # (2, AUs): for negatives, then positives; each pair sums to 2

    def __init__(self, training_targets: Array, beta: float) -> None:
        super().__init__()
        counts = np.nansum([1 - training_targets, training_targets], axis=1, dtype=float).clip(1)
        weights = (1 - beta) / (1 - beta**counts)
        self.register_buffer("weights", torch.tensor(2 * weights / weights.sum(0)).float(), persistent=False)

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        """`targets` are from 0 to 1, or NaN for unknown."""
        known, truth = ~targets.isnan(), targets.nan_to_num()
        negative = self.weights[0] * (1 - truth) * functional.softplus(logits)
        positive = self.weights[1] * truth * functional.softplus(-logits)
        return ((negative + positive) * known).sum() / known.sum().clamp(min=1)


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
