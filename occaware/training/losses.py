"""The losses of the AU models and of the face part model."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.arrays import Array
from occaware.models.network import NetworkOutputs

_DISTANCE_WEIGHT = 20.0  # the NLL alone lets the network give up on hard points
_VISIBILITY_WEIGHT = 4.0
_FOLLOWABLE = 0.15  # of the inner landmarks in view
_SURE = 0.1  # a soft label this near to 0 or 1 says something of the intensity too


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


def masked_huber(values: Tensor, targets: Tensor) -> Tensor:
    """NaN targets are unknown."""
    return _weighted_mean(
        functional.smooth_l1_loss(values, targets.nan_to_num(), reduction="none"), ~targets.isnan()
    )


def intensity_loss(intensities: Tensor, targets: Tensor, presence: Tensor) -> Tensor:
    """All are (n, AUs). With no target, an absent AU's intensity is 0, and a present one's at least 1."""
    implied = torch.where(presence > 1 - _SURE, intensities.detach().clamp(min=1), torch.nan)
    targets = torch.where(targets.isnan(), torch.where(presence < _SURE, 0, implied), targets)
    # Squared, so that doubt lowers an intensity by degrees. Anything below 0 is reported as 0.
    errors = torch.where(targets <= 0, intensities.relu(), intensities) - targets.nan_to_num()
    return _weighted_mean(errors.square() / 2, ~targets.isnan())


def is_followable(visible: Tensor) -> Tensor:
    """(n, 70) to (n,): whether enough of a face is in view to place its landmarks."""
    return visible[:, 17:].nan_to_num(1).mean(1) > _FOLLOWABLE


def landmark_loss(
    found: NetworkOutputs, points: Tensor, visible: Tensor, labelled: Tensor, followable: Tensor
) -> Tensor:
    """Of the landmarks, their sigma and visibility, and the confidence."""
    known = labelled * followable[:, None]
    return (
        gaussian_nll(found.landmarks, found.sigma, points, known)
        + _DISTANCE_WEIGHT * mean_distance(found.landmarks, points, known)
        + _VISIBILITY_WEIGHT * masked_bce(found.visibility_logits, visible)
        + masked_bce(found.confidence_logit, followable.float())
    )
