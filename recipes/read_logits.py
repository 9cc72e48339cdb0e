"""A checkpoint's AU logits for each face of a manifest: CHECKPOINT MANIFEST OUTPUT.csv."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from occaware.data.augmentation import faces_of, recut
from occaware.data.batches import Batches, fixed_plans
from occaware.data.manifest import read_manifest
from occaware.data.preparation import prepare
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from occaware.training.running import set_up_libraries


@torch.no_grad()
def main(checkpoint: Path, manifest: Path, output: Path) -> None:
    set_up_libraries()
    network, faces = (
        load_network(load_checkpoint(checkpoint)),
        prepare(read_manifest(manifest), [], "yunet", 1),
    )
    network.to(memory_format=torch.channels_last)
    batches = Batches(faces, fixed_plans(faces.rows("all"), ["none"], 32, 0)).loader(torch.device("cpu"))
    logits = [
        network(recut(faces_of(batch), network.spec.chip).images).to_arrays().logits for batch in batches
    ]
    table = pd.DataFrame(np.concatenate(logits), faces.table["image"], list(network.spec.aus))
    table.to_csv(output, float_format="%.3f")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
