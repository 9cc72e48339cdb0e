"""A motion model in a checkpoint."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch

from occaware.core.arrays import Array
from occaware.core.spec import ModelSpec
from occaware.models.checkpoint import Checkpoint
from occaware.motion.fusion import Fusion
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.settings import LMPSettings


@dataclass(frozen=True)
class TrainedMotion:
    lmp: LMPSettings
    weights: Array  # (rankings, occlusions, expressions, 25)
    models: list[Fusion]  # per occlusion

    def checkpoint(self, max_set_size: int, job: dict[str, Any], clips: list[str]) -> Checkpoint:
        arrays = {"weights": self.weights}
        for name, model in zip(OCCLUSIONS, self.models, strict=True):
            arrays |= model.to_arrays(name)
        tensors = {name: torch.tensor(np.ascontiguousarray(values)) for name, values in arrays.items()}
        spec = ModelSpec("motion", "lmp_svm", {"lmp": asdict(self.lmp), "max_set_size": max_set_size})
        return Checkpoint(spec, tensors, job, tuple(clips))

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> "TrainedMotion":
        arrays = {name: tensor.numpy() for name, tensor in checkpoint.tensors.items()}
        models = [Fusion.from_arrays(arrays, name) for name in OCCLUSIONS]
        return cls(LMPSettings(**checkpoint.spec.architecture["lmp"]), arrays["weights"], models)
