"""The optimiser, its schedule and the training budget."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from timm.optim import muon
from torch.optim.lr_scheduler import LambdaLR

from occaware.core.errors import OccawareError, require_choice, require_positive
from occaware.training.muon import Float32Muon

_MIN_EPOCHS, _MIN_FACES_SEEN = 3, 4_000
_WARM_UP = 0.06


@dataclass
class Recipe:
    optimizer: str
    learning_rate: float
    weight_decay: float
    schedule: str
    batch_size: int
    epochs: int | None
    validate_every: int
    patience: int | None
    beta: float | None
    frozen_stages: int
    gate: str
    occluders: list[str]
    follow_parent: bool = True
    twins: float = 0.25

    def __post_init__(self) -> None:
        require_choice("recipe.optimizer", self.optimizer, ("adamw", "muon", "adadelta"))
        require_choice("recipe.schedule", self.schedule, ("linear", "constant"))
        names = ("learning_rate", "batch_size", "epochs", "validate_every", "patience")
        require_positive(**{f"recipe.{name}": getattr(self, name) for name in names})
        if not 0 < self.twins <= 1:
            raise OccawareError(f"recipe.twins must be over 0 and at most 1, not {self.twins}")
        if self.beta is not None and not 0 <= self.beta < 1:
            raise OccawareError(f"recipe.beta must be at least 0 and under 1, not {self.beta}")

    def epochs_for(self, faces: int) -> int:
        return self.epochs or max(_MIN_EPOCHS, min(30, math.ceil(_MIN_FACES_SEEN / faces)))

    def create_optimizer(self, parameters: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer:
        trained = [p for p in parameters if p.requires_grad]
        if self.optimizer == "adadelta":  # rho and eps are Keras's, which the paper used
            return torch.optim.Adadelta(trained, self.learning_rate, 0.95, 1e-7, self.weight_decay)
        if self.optimizer == "muon":
            kind = muon.Muon if trained[0].is_cuda else Float32Muon
            return kind(trained, self.learning_rate, self.weight_decay, momentum=0.9, nesterov=True)
        groups = [
            {"params": [p for p in trained if p.ndim > 1], "weight_decay": self.weight_decay},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0},
        ]
        return torch.optim.AdamW(groups, self.learning_rate, betas=(0.9, 0.98), fused=True)

    def create_schedule(self, optimizer: torch.optim.Optimizer, steps: int) -> LambdaLR:
        def factor(step: int) -> float:
            if self.schedule == "constant":
                return 1.0
            return min((step + 1) / max(1, _WARM_UP * steps), (1 - step / steps) / (1 - _WARM_UP), 1)

        return LambdaLR(optimizer, factor)
