"""Which occluders a job trains and tests with."""

from dataclasses import dataclass
from pathlib import Path

from occaware.core.errors import OccawareError, require_choice, require_positive
from occaware.data.occlusion.placement import Occluder
from occaware.data.occlusion.templates import KINDS, cutout_files

_FIXED_VARIANTS = 40
_HELD_OUT = "_cutouts"


def kind_of(condition: str) -> str:
    return condition.removesuffix(_HELD_OUT)


@dataclass
class OcclusionSettings:
    train: list[str]
    test: list[str]
    variants: int
    seed: int
    mix: bool
    cutouts: dict[str, str | None]
    held_out: dict[str, str | None]

    def __post_init__(self) -> None:
        self.train, self.test = (
            ["none" if name == "clean" else name for name in names] for names in (self.train, self.test)
        )
        require_positive(**{"occlusion.variants": self.variants, "occlusion.seed + 1": self.seed + 1})
        if not (self.validation and self.test):
            raise OccawareError("occlusion.train and occlusion.test each need a kind; `none` is one")
        for kind in (*self.train, *self.cutouts, *self.held_out, *map(kind_of, self.test)):
            require_choice("a kind of occluder", kind, KINDS)
        for name in self.test:
            if name != kind_of(name) and not self.held_out.get(kind_of(name)):
                raise OccawareError(f"the condition {name} needs occlusion.held_out.{kind_of(name)}")
        self.files()

    def files(self) -> list[Path]:
        """Every cut-out, held out or not."""
        sources = filter(None, (*self.cutouts.values(), *self.held_out.values()))
        return [path for source in sources for path in cutout_files(source)]

    @property
    def validation(self) -> list[str]:
        """A model is tuned only on the kinds that it trains on."""
        return [kind for kind in KINDS if kind in self.train and kind != "backdrop"]

    def training_occluder(self) -> Occluder:
        return Occluder(self.train, self.variants, 2 * self.seed, self.cutouts, self.mix)

    def fixed_occluder(self, conditions: list[str]) -> Occluder:
        """For validation and test. Its drawn templates are not the training ones."""
        sources, mix = self.cutouts, self.mix
        if conditions[0] != kind_of(conditions[0]):
            sources, mix = self.held_out, False
        return Occluder(map(kind_of, conditions), _FIXED_VARIANTS, 2 * self.seed + 1, sources, mix)
