"""The typed settings of the jobs that `train` and `evaluate` run. Their defaults are in conf/.

A new setting also needs a default in its dataclass, with the behaviour from before it existed. It then
counts in a run's identity only when it is changed, so that the folders of earlier runs stay valid.
"""

from collections.abc import Mapping
from dataclasses import MISSING, Field, asdict, dataclass, field, fields, is_dataclass
from typing import Any

from occaware.core.errors import OccawareError, require_choice
from occaware.data.occlusion.settings import OcclusionSettings
from occaware.data.settings import DataSettings
from occaware.models.gated_parts import GatedArchitecture
from occaware.models.landmarks import FacePartArchitecture
from occaware.models.single_pass import SinglePassArchitecture
from occaware.training.hardware import TrainerSettings
from occaware.training.recipe import Recipe

# Where and on what a job runs, which does not change what it computes.
_CIRCUMSTANCES = ("run_dir", "sweep_dir", "trainer", "logger")


def _default(setting: Field[Any]) -> Any:
    return setting.default if setting.default_factory is MISSING else setting.default_factory()


def _changed(settings: Any) -> Any:
    """As `asdict` gives them, without the fields that are at their dataclass's default."""
    if not is_dataclass(settings):
        return settings
    values = ((setting, getattr(settings, setting.name)) for setting in fields(settings))
    return {setting.name: _changed(value) for setting, value in values if value != _default(setting)}


def with_defaults(kind: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """An earlier run's settings, with those that its dataclass `kind` has gained since."""
    settings = dict(stored)
    for setting in fields(kind):
        if is_dataclass(setting.type) and isinstance(stored.get(setting.name), dict):
            settings[setting.name] = with_defaults(setting.type, stored[setting.name])
        elif _default(setting) is not MISSING:
            settings.setdefault(setting.name, _default(setting))
    return settings


@dataclass
class LoggerSettings:
    mode: str
    project: str
    entity: str | None
    log_faces: bool

    def __post_init__(self) -> None:
        require_choice("logger.mode", self.mode, ("offline", "online", "disabled"))


@dataclass
class Job:
    run_dir: str | None
    sweep_dir: str | None
    split: str
    group_by: list[str]
    data: DataSettings
    trainer: TrainerSettings
    logger: LoggerSettings
    seen_people: str = field(default="skip", kw_only=True)

    def __post_init__(self) -> None:
        require_choice("seen_people", self.seen_people, ("skip", "keep"))
        require_choice("split", self.split, ("train", "val", "test", "all"))

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in _CIRCUMSTANCES}

    def identity(self) -> dict[str, Any]:
        """The settings that tell this job's run folder from any other's."""
        return {key: value for key, value in _changed(self).items() if key not in _CIRCUMSTANCES}


@dataclass
class EvaluationJob(Job):
    ckpt: str
    occlusion: OcclusionSettings


@dataclass
class TrainingJob(Job):
    name: str
    task: str
    seed: int
    init_from: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seed < 0:
            raise OccawareError(f"seed must be 0 or more, not {self.seed}")


@dataclass
class NetworkJob(TrainingJob):
    recipe: Recipe
    occlusion: OcclusionSettings


@dataclass
class FacePartModel(FacePartArchitecture):
    pretrained: bool


@dataclass
class FacePartJob(NetworkJob):
    model: FacePartModel


@dataclass
class GatedModel(GatedArchitecture):
    """The architecture, and what matters only while it trains."""

    pretrained: bool
    face_parts: str | None
    sigma_radius: float | None


@dataclass
class AUJob(NetworkJob):
    model: GatedModel


@dataclass
class SinglePassModel(SinglePassArchitecture):
    pretrained: bool
    face_parts: str | None
    network: str = "single_pass"


@dataclass
class SinglePassJob(NetworkJob):
    model: SinglePassModel


def network_job(task: str, model: Mapping[Any, Any]) -> type[AUJob | SinglePassJob | FacePartJob]:
    if task == "face_parts":
        return FacePartJob
    return SinglePassJob if model.get("network") == "single_pass" else AUJob
