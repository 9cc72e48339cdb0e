"""Lowers a single-pass model's visibility of brows and eyes: CHECKPOINT OUTPUT.ckpt.

Training weighs a missed cover like a false alarm, but a wrong answer costs more than a withheld one.
These parts need the margin: a brow sinks behind the rim of sunglasses, and a lens may be only tinted.
"""

import sys
from pathlib import Path

import torch

from occaware.core.facs import POINTS
from occaware.core.landmarks import COUNT
from occaware.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from occaware.models.loading import load_network
from occaware.models.single_pass import SinglePassNetwork

LOG_ODDS = 1.7  # chosen on the `val` splits of CK+ and FairFace


@torch.no_grad()
def main(checkpoint: Path, output: Path) -> None:
    network = load_network(load_checkpoint(checkpoint))
    assert isinstance(network, SinglePassNetwork)
    visibility = network.get_parameter("face_parts.whole.2.bias")[1:].view(COUNT, 4)[:, 3]
    for part in ("left_brow", "right_brow", "left_eye", "right_eye"):
        visibility[POINTS[part]] -= LOG_ODDS
    save_checkpoint(output, Checkpoint(network.spec, dict(network.state_dict())))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
