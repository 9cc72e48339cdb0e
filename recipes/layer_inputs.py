"""What a layer of a trained network reads, so that it can be fitted again without the rest."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from occaware.core.arrays import Array
from occaware.data.occlusion.settings import OcclusionSettings
from occaware.data.store import FaceSet
from occaware.models.network import Network
from occaware.training.observations import AUObservations, observe_aus, observe_condition


def inputs_of(
    layer: nn.Module, network: Network, faces: FaceSet, rows: Array, condition: str
) -> tuple[Tensor, AUObservations]:
    """(rows, features), and the network's outputs. `rows` must rise."""
    inputs, occlusion = [], OcclusionSettings([condition], [condition], 1, 1, False, {}, {})
    with layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
        seen = observe_condition(
            partial(observe_aus, network), faces, rows, occlusion, condition, torch.device("cpu")
        )
    return torch.cat(inputs), seen


def minimise(loss: Callable[[], Tensor], layer: nn.Module, steps: int, learning_rate: float) -> None:
    optimizer = torch.optim.Adam(layer.parameters(), learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()
