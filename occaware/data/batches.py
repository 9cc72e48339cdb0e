"""Batches of prepared faces. Only reading happens here; pixels are worked on by the device."""

import math
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.head_pose import turned
from occaware.data.occlusion.placement import KIND_NAMES
from occaware.data.sample_random import draw_uniforms
from occaware.data.store import RECORD, FaceSet
from occaware.media.progress import usable_cores

_FRESH, _FIXED = 0, 1
_SHARED_MEMORY = Path("/dev/shm")
_MOST_WORKERS = 6
_BATCHES_PER_WORKER = 3  # two prefetched, and one in use


class Batch(NamedTuple):
    chips: Tensor  # (n, size, size, 3) uint8
    alignments: Tensor  # (n, 2) coefficients of where each stored chip lies in its picture
    # The targets, whose rules are in `core.targets`. NaN is unknown.
    landmarks: Tensor  # (n, 70, 2) in chip units
    labelled: Tensor  # (n, 70): 1 where the data set gave the landmark
    visible: Tensor  # (n, 70): 1 or 0
    aus: Tensor  # (n, AUs), 0 to 1, in the order of `FaceSet.aus`
    intensities: Tensor  # (n, AUs), 0 to 5
    head_pose: Tensor  # (n, 3) yaw, pitch and roll in degrees; roll is relative to the chip

    rows: Tensor
    kinds: Tensor  # indices into KIND_NAMES
    randoms: Tensor  # for `SampleRandom`

    def to(self, device: torch.device) -> Batch:
        return Batch(*(field.to(device, non_blocking=True) for field in self))


@dataclass(frozen=True)
class Plan:
    rows: Array
    kinds: Array
    keys: tuple[int, ...]  # with a face's id, these fix its random numbers


class Batches(Dataset[Batch]):
    def __init__(self, faces: FaceSet, plans: list[Plan]) -> None:
        self._faces, self._plans = faces, plans

    def __len__(self) -> int:
        return len(self._plans)

    def __getitem__(self, index: int) -> Batch:
        plan = self._plans[index]
        records, targets = self._faces.read(plan.rows), self._faces.targets[plan.rows]
        arrays = {
            "chips": records["chip"],
            "alignments": records["pose"],
            "landmarks": records["landmarks"],
            "labelled": records["labelled"],
            "visible": records["visible"],
            "aus": targets.aus,
            "intensities": targets.intensities,
            "head_pose": turned(targets.head_pose, -Alignment(records["pose"]).angle),
            "rows": plan.rows,
            "kinds": plan.kinds,
        }
        # Copied: a lone record's fields count as contiguous, but have strides that torch refuses.
        tensors = {name: torch.from_numpy(values.copy()) for name, values in arrays.items()}
        return Batch(**tensors, randoms=draw_uniforms(self._faces.ids[plan.rows], *plan.keys))

    def loader(self, device: torch.device, workers: int | None = None) -> DataLoader[Batch]:
        cuda = device.type == "cuda"
        if workers is None:  # on a CPU, they would only take cores from the network
            workers = self.affordable_workers(torch.cuda.device_count()) if cuda else 0
        # Workers start anew in each epoch, and by the default method each would import PyTorch again.
        start = "fork" if workers and sys.platform == "linux" else None
        return DataLoader(
            self,
            batch_size=None,
            num_workers=workers,
            pin_memory=cuda,
            generator=torch.Generator(),
            multiprocessing_context=start,
        )

    def affordable_workers(self, loaders: int) -> int:
        """For each of this many loaders. Workers hand batches over in shared memory, which may be small."""
        workers = min(_MOST_WORKERS, usable_cores() // loaders)
        if not _SHARED_MEMORY.is_dir():
            return workers
        batch = max(len(plan.rows) for plan in self._plans) * RECORD.itemsize
        room = shutil.disk_usage(_SHARED_MEMORY).free // 2 // loaders
        return min(workers, room // (_BATCHES_PER_WORKER * batch))


def training_plans(
    rows: Array, kinds: Sequence[str], batch_size: int, seed: int, epoch: int, rank: int = 0, ranks: int = 1
) -> list[Plan]:
    """One epoch, shuffled and occluded afresh. Batches are full, and split evenly over the ranks."""
    rng = np.random.default_rng([seed, epoch])
    size = max(ranks, min(batch_size, len(rows)) // ranks * ranks)
    order = np.resize(rng.permutation(rows), (max(1, len(rows) // size), size))
    drawn = rng.choice(np.array([KIND_NAMES.index(kind) for kind in kinds]), order.shape)
    keys = (_FRESH, seed, epoch)
    return [Plan(r[rank::ranks], k[rank::ranks], keys) for r, k in zip(order, drawn, strict=True)]


def fixed_plans(rows: Array, kinds: Sequence[str], batch_size: int, seed: int) -> list[Plan]:
    """Every face under every kind, with occluders that depend only on the seed and the face."""
    pieces = np.array_split(rows, math.ceil(len(rows) / batch_size))
    indices = [KIND_NAMES.index(kind) for kind in kinds]
    return [Plan(p, np.full(len(p), k), (_FIXED, seed, k)) for k in indices for p in pieces]
