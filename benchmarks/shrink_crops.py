"""Carries a flattening AU model over to small crops, as a start for more training.

python benchmarks/shrink_crops.py CHECKPOINT small.safetensors
"""

import sys
from dataclasses import replace
from pathlib import Path

import torch
from torch.nn import functional

from occaware.action_units.network import AUNetwork, load_au_network
from occaware.checkpoint import Checkpoint, load_checkpoint, save_checkpoint

checkpoint = load_checkpoint(sys.argv[1])
large = load_au_network(checkpoint)
small = AUNetwork(replace(large.architecture, small_crops=True), large.aus, large.source).eval()
before, after = (
    network._feature_maps(torch.zeros(1, 3, 8, 8), torch.zeros(1, 5, 4)) for network in (large, small)
)
columns, pooled = checkpoint.tensors["hidden.0.weight"].float().split([m.numel() for m in before], 1), []
for weights, old, new in zip(columns, before, after, strict=True):
    cells = weights.unflatten(1, (*old.shape[2:], -1)).permute(0, 3, 1, 2)
    cells = functional.adaptive_avg_pool2d(cells, new.shape[2:]) * (old.numel() / new.numel()) ** 0.25
    pooled.append(cells.permute(0, 2, 3, 1).flatten(1))
tensors = checkpoint.tensors | {"hidden.0.weight": torch.cat(pooled, 1)}
save_checkpoint(Path(sys.argv[2]), Checkpoint(checkpoint.header | small.describe(), tensors))
