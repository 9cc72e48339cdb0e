"""Fits the visibility of a single-pass model's eyes again: CHECKPOINT FACES.csv OUTPUT.ckpt.

Real sunglasses are rare in training, and need a wide margin. The same margin beside a hand would hide eyes
that can be seen, so here it depends on the whole face's features.
"""

import sys
from pathlib import Path

import torch
from layer_inputs import inputs_of, minimise
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.facs import POINTS
from occaware.core.landmarks import COUNT
from occaware.data.manifest import read_manifest
from occaware.data.preparation import prepare
from occaware.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from occaware.models.loading import load_network
from occaware.models.single_pass import SinglePassNetwork

EYES = POINTS["left_eye"] + POINTS["right_eye"]
# Per condition: every how many faces are read, and the cost of a missed cover over that of a false alarm.
CONDITIONS = {"none": (1, 7.5), "hand": (3, 2.0), "mask": (8, 2.0), "sunglasses": (8, 2.0)}
WEIGHT_DECAY, STEPS, LEARNING_RATE = 0.01, 300, 0.02


def correction(features: Tensor, logits: Tensor, visible: Tensor, costs: Tensor) -> nn.Linear:
    """From (n, features) to what is added to the (n, eye points) logits. NaN in `visible` is unknown."""
    layer, known, truth = nn.Linear(features.shape[1], 1), ~visible.isnan(), visible.nan_to_num()
    for values in layer.parameters():
        nn.init.zeros_(values)

    def loss() -> Tensor:
        moved = logits + layer(features)
        errors = truth * functional.softplus(-moved) + costs * (1 - truth) * functional.softplus(moved)
        return (errors * known).mean() + WEIGHT_DECAY * layer.weight.square().sum()

    minimise(loss, layer, STEPS, LEARNING_RATE)
    return layer


def main(checkpoint: Path, manifest: Path, output: Path) -> None:
    network = load_network(load_checkpoint(checkpoint))
    assert isinstance(network, SinglePassNetwork)
    faces, last = prepare(read_manifest(manifest), [], "yunet", "eyes"), network.face_parts.whole[-1]
    samples = []
    for condition, (step, cost) in CONDITIONS.items():
        features, seen = inputs_of(last, network, faces, faces.rows("train")[::step], condition)
        logits = torch.tensor(seen.faces.visibility[:, EYES]).double().logit(1e-7).float()
        fields = features, logits, torch.tensor(seen.visible[:, EYES]), torch.full((len(seen), 1), cost)
        samples.append([values[seen.faces.fitted] for values in fields])
    layer = correction(*map(torch.cat, zip(*samples, strict=True)))
    rows = torch.arange(1, len(last.bias)).view(COUNT, 4)[EYES, 3]
    with torch.no_grad():
        last.weight[rows] += layer.weight
        last.bias[rows] += layer.bias
    save_checkpoint(output, Checkpoint(network.spec, dict(network.state_dict())))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
