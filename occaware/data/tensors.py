"""Small constants on a device."""

from collections.abc import Sequence
from functools import cache

import torch


@cache
def _on_device(values: tuple[float, ...], kind: str, device: torch.device) -> torch.Tensor:
    with torch.inference_mode(False):
        return torch.tensor(values, device=device)


def constant(values: Sequence[float], like: torch.Tensor) -> torch.Tensor:
    """Copied to each device once: a copy in every step would make the host wait for the GPU."""
    return _on_device(tuple(values), type(values[0]).__name__, like.device)


def cell_centres(side: int, device: torch.device | None = None) -> torch.Tensor:
    """(side * side, 2) x and y of a square grid's cells, from -1 to 1, row by row."""
    steps = (torch.arange(side, device=device) * 2 + 1) / side - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)
