"""The typed settings of the jobs that `train` and `evaluate` run. Their defaults are in conf/."""

from dataclasses import asdict, dataclass
from typing import Any

from occaware.action_units.module import AUModel
from occaware.data.settings import DataSettings
from occaware.errors import OccawareError, require_choice
from occaware.face_parts.network import FacePartArchitecture
from occaware.motion.settings import MotionModel, Protocol
from occaware.occlusion.settings import OcclusionSettings
from occaware.training.recipe import Recipe
from occaware.training.trainer import TrainerSettings

# Where and on what a job runs, which does not change what it computes.
_CIRCUMSTANCES = ("run_dir", "sweep_dir", "trainer", "logger")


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

    def __post_init__(self) -> None:
        require_choice("split", self.split, ("train", "val", "test", "all"))

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in _CIRCUMSTANCES}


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
class AUJob(NetworkJob):
    model: AUModel


@dataclass
class MotionJob(TrainingJob):
    model: MotionModel
    protocol: Protocol
