"""What the AU networks share: frozen layers, and a change of their AUs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Self, cast

from torch import nn

from occaware.core.faces import OUTPUTS
from occaware.core.spec import ModelSpec
from occaware.models.network import Network


class AUNetwork(Network, ABC):
    per_au_layers: tuple[str, ...] = ("output",)  # linear layers with a row per AU

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self._frozen: list[nn.Module] = []

    @abstractmethod
    def freeze_stages(self, count: int) -> None:
        """Keeps the backbone as it is up to the end of its first `count` feature stages."""

    @abstractmethod
    def rebuilt(self, spec: ModelSpec) -> AUNetwork:
        """An untrained network of this kind."""

    def freeze(self, modules: Iterable[nn.Module]) -> None:
        self._frozen += [module.requires_grad_(False).eval() for module in modules]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def with_aus(self, aus: Sequence[str], added_outputs: Collection[str] = ()) -> Self:
        """A copy for another set of AUs; those in both keep their weights and their calibration."""
        spec = self.spec
        assert spec.calibration is not None
        rows = [spec.aus.index(au) if au in spec.aus else None for au in aus]
        outputs = tuple(name for name in OUTPUTS if name in spec.outputs or name in added_outputs)
        other = self.rebuilt(
            replace(spec, aus=tuple(aus), outputs=outputs, calibration=spec.calibration.of(rows))
        )
        state = other.state_dict()
        for name, values in self.state_dict().items():
            if name.rpartition(".")[0] in self.per_au_layers:
                for new, old in enumerate(rows):
                    if old is not None:
                        state[name][new] = values[old]
            else:
                state[name] = values
        other.load_state_dict(state)
        return cast(Self, other)
