"""Fits the last layer of a single-pass model again, for some AUs: CHECKPOINT LABELS OUTPUT.ckpt.

Training sees one picture at a time, and so learns AU20 mostly by the parted lips that often come with it.
Here, the pictures that were re-enacted from one face must also differ by what was changed between them.
"""

import copy
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from layer_inputs import inputs_of, minimise
from torch import Tensor, nn

from occaware.core.calibration import MIN_RELIABILITY
from occaware.core.decision import decide
from occaware.data.settings import DataSettings
from occaware.data.sources import load_training_faces
from occaware.data.store import FaceSet
from occaware.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from occaware.models.loading import load_network
from occaware.models.single_pass import SinglePassNetwork
from occaware.training.losses import masked_bce

AUS = ["AU20"]  # the others gain little, and AU06 would agree less with CK+'s coders
CONDITIONS = ["none"] * 7 + ["sunglasses", "hand", "mask"]  # a face keeps one in all its pictures
WITHIN_FACE, STAY = 0.02, 1e-3  # weights, beside the cross entropy: of the differences, and of any change
STEPS, LEARNING_RATE = 250, 0.01


class Samples(NamedTuple):
    hidden: Tensor  # (n, features) that the last layer reads
    intensities: Tensor  # (n, AUs), NaN where unknown or not answered
    presence: Tensor  # (n, AUs), likewise
    sources: Tensor  # (n,) a number for each face that was re-enacted, and -1 for a real picture


def training_faces(labels: Path) -> FaceSet:
    manifest, soft = str(labels / "manifest.csv"), str(labels / "soft.csv")
    data = DataSettings(
        "manifest",
        manifest,
        "yunet",
        None,
        fold=1,
        stride=1,
        people=1,
        extra_drawn_people=0,
        soft_labels=soft,
    )
    return load_training_faces(data)


def read_samples(network: SinglePassNetwork, faces: FaceSet) -> Samples:
    table = faces.table.iloc[faces.rows("train")].drop_duplicates("image")
    owners = pd.Series(pd.factorize(table["source_image"].fillna(table["image"]))[0], table.index)
    hidden, answered, order = [], [], []
    for condition, some in owners.groupby(np.take(CONDITIONS, owners, mode="wrap")):
        rows = some.index.to_numpy()
        features, seen = inputs_of(network.output, network, faces, rows, condition)
        hidden.append(features)
        answered.append(decide(network.spec, seen.faces, faces.picture_sizes[rows]).reliability)
        order.append(rows)
    rows, told = np.concatenate(order), np.concatenate(answered) >= MIN_RELIABILITY
    columns, targets = [faces.aus.index(au) for au in network.spec.aus], faces.targets[rows]
    return Samples(
        torch.cat(hidden),
        *(
            torch.tensor(np.where(told, own[:, columns], np.nan))
            for own in (targets.intensities, targets.aus)
        ),
        torch.tensor(owners.where(table["source_image"].notna(), -1)[rows].to_numpy()),
    )


def within_face_loss(errors: Tensor, sources: Tensor) -> Tensor:
    """Of (n, AUs) errors, NaN where unknown: what is left when each face's own mean is taken off."""
    known, face = ~errors.isnan() & (sources >= 0)[:, None], sources + 1
    errors = errors.nan_to_num() * known
    sums, counts = (torch.zeros_like(errors).index_add(0, face, values) for values in (errors, known.float()))
    return ((errors - (sums / counts.clamp(min=1))[face]) * known).square().sum() / (2 * known.sum())


def refitted(trained: nn.Linear, samples: Samples) -> nn.Linear:
    """Within a face, a logit is to follow the intensity, at the slope that it has over all faces."""
    layer, before = copy.deepcopy(trained), trained(samples.hidden).detach()
    spread = samples.intensities - samples.intensities.nanmean(0)
    slope = ((before - before.mean(0)) * spread).nanmean(0) / spread.square().nanmean(0)
    presence = torch.where(samples.presence.isnan(), before.sigmoid(), samples.presence)

    def loss() -> Tensor:
        logits = layer(samples.hidden)
        within = within_face_loss(logits - slope * samples.intensities, samples.sources)
        change = (layer.weight - trained.weight.detach()).square().sum(1).mean()
        return masked_bce(logits, presence) + WITHIN_FACE * within + STAY * change

    minimise(loss, layer, STEPS, LEARNING_RATE)
    return layer


def main(checkpoint: Path, labels: Path, output: Path) -> None:
    network = load_network(load_checkpoint(checkpoint))
    assert isinstance(network, SinglePassNetwork)
    layer = refitted(network.output, read_samples(network, training_faces(labels)))
    rows = [network.spec.aus.index(au) for au in AUS]
    with torch.no_grad():
        network.output.weight[rows], network.output.bias[rows] = layer.weight[rows], layer.bias[rows]
    save_checkpoint(output, Checkpoint(network.spec, dict(network.state_dict())))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
