"""A motion model in a checkpoint."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch

from occaware.core.arrays import Array
from occaware.core.errors import require_choice
from occaware.core.spec import ModelSpec
from occaware.models.checkpoint import Checkpoint
from occaware.motion.fusion import Classifier, Fusion
from occaware.motion.occlusions import OCCLUSIONS
from occaware.motion.plain import PlainSVM
from occaware.motion.settings import ADAPTED, PLAIN, LMPSettings


@dataclass(frozen=True)
class TrainedMotion:
    lmp: LMPSettings
    weights: Array  # (rankings, occlusions, expressions, 25)
    models: list[Fusion]  # per occlusion
    plain: list[PlainSVM]  # the same; empty in a checkpoint from before 0.3.0
    method: str  # the one that `predict` uses

    @property
    def methods(self) -> dict[str, Sequence[Classifier]]:
        return {ADAPTED: self.models, PLAIN: self.plain} if self.plain else {ADAPTED: self.models}

    def checkpoint(self, max_set_size: int, job: dict[str, Any], clips: list[str]) -> Checkpoint:
        arrays = {"weights": self.weights}
        for method, models in self.methods.items():
            for name, model in zip(_prefixes(method), models, strict=True):
                arrays |= model.to_arrays(name)
        tensors = {name: torch.tensor(np.ascontiguousarray(values)) for name, values in arrays.items()}
        architecture = {"lmp": asdict(self.lmp), "max_set_size": max_set_size, "method": self.method}
        return Checkpoint(ModelSpec("motion", "lmp_svm", architecture), tensors, job, tuple(clips))

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> TrainedMotion:
        arrays = {name: tensor.numpy() for name, tensor in checkpoint.tensors.items()}
        architecture = checkpoint.spec.architecture
        method = architecture.get("method", ADAPTED)
        require_choice("the motion checkpoint's method", method, (ADAPTED, PLAIN))
        models = [Fusion.from_arrays(arrays, name) for name in _prefixes(ADAPTED)]
        plain = [PlainSVM.from_arrays(arrays, name) for name in _prefixes(PLAIN) if "method" in architecture]
        return cls(LMPSettings(**architecture["lmp"]), arrays["weights"], models, plain, method)


def _prefixes(method: str) -> list[str]:
    """Of each occlusion's tensors. The adapted model's keep the names that 0.2.0 gave them."""
    return [name if method == ADAPTED else f"{method}.{name}" for name in OCCLUSIONS]
