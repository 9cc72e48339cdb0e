"""The commands that take Hydra overrides. Config becomes typed settings here, once."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import hydra
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from occaware.cli.exits import one_line_errors, stop_on_signals
from occaware.cli.overrides import SWEEP_FLAGS, refuse_lightning_names, with_literal_paths, with_requeues
from occaware.core.errors import OccawareError, first_line, require_choice
from occaware.core.spec import TASKS
from occaware.media.storage import cache_folder, digest

# Inside the package once installed, and beside it in a checkout.
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def typed[T](kind: type[T], config: Any) -> T:
    """Refuses unknown keys and values of the wrong type."""
    plain = (
        OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        if OmegaConf.is_config(config)
        else config
    )
    return cast(T, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(kind), _escaped(plain))))


def _escaped(value: Any) -> Any:
    """Resolved text must not be read as an interpolation a second time."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value


def _is_submitted() -> bool:
    """Whether submitit runs this job, in a process of its own."""
    return (
        "submitit" in str(HydraConfig.get().launcher._target_) and HydraConfig.get().mode is RunMode.MULTIRUN
    )


@contextmanager
def _as_single_job(launcher: list[str]) -> Iterator[None]:
    """Lightning starts further processes by repeating the command line, which must name this job alone."""
    import torch

    arguments, environment, config = sys.argv, dict(os.environ), HydraConfig.get()
    folders = [
        f"--config-dir={s.path}" for s in config.runtime.config_sources if s.provider == "command-line"
    ]
    main = sys.modules["__main__"]
    program = main.__spec__
    if _is_submitted():  # the program that Lightning would repeat is submitit's
        main.__spec__, launcher = find_spec("occaware.__main__"), ["occaware", "train"]
    sys.argv = [*launcher, *folders, *config.overrides.task]
    try:
        yield
    finally:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        for name in ("LOCAL_RANK", "NODE_RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"):
            if name not in environment:
                os.environ.pop(name, None)
        sys.argv, main.__spec__ = arguments, program


def _train(config: DictConfig, launcher: list[str]) -> None:
    from occaware.models.export import export_for_prediction
    from occaware.training import jobs
    from occaware.training.cluster import is_first_process
    from occaware.training.train import train_network

    require_choice("task", config.task, TASKS)
    if config.task == "motion":
        from occaware.motion.jobs import MotionJob, train_motion

        train_motion(typed(MotionJob, config))
        return
    if config.task == "detector":
        from occaware.training.train_detector import DetectorJob, train_detector

        with _as_single_job(launcher):
            train_detector(typed(DetectorJob, config))
        return
    with _as_single_job(launcher):
        folder = train_network(typed(jobs.network_job(config.task, config.model), config))
    if config.task == "action_units" and config.trainer.export and is_first_process():
        export_for_prediction(folder / "best.ckpt")


def _evaluate(config: DictConfig, launcher: list[str]) -> None:
    from occaware.models.checkpoint import load_checkpoint
    from occaware.training.evaluation.evaluate import evaluate
    from occaware.training.jobs import EvaluationJob

    checkpoint = load_checkpoint(config.ckpt)
    if checkpoint.spec.task == "detector":
        raise OccawareError(f"{config.ckpt}: holds a detector, which is tested at the end of its training")
    trained = checkpoint.job or {}
    given = {override.partition("=")[0].lstrip("+") for override in HydraConfig.get().overrides.task}
    if not trained and "data" not in given:
        raise OccawareError(f"{config.ckpt}: does not name its data; add data=manifest data.path=...")
    settings = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    for group in {"data", "occlusion", "group_by"} & trained.keys() - given:
        if group == "group_by":
            settings[group] = [] if given & {"data", "data.path"} else trained[group]
            continue
        merged = OmegaConf.create(_escaped(settings[group] | trained[group]))
        for key in (key for key in given if key.startswith(f"{group}.")):
            OmegaConf.update(merged, key.partition(".")[2], _escaped(OmegaConf.select(config, key)))
        settings[group] = OmegaConf.to_container(merged, resolve=True)
    if checkpoint.spec.task == "motion":
        from occaware.motion.jobs import evaluate_motion

        evaluate_motion(typed(EvaluationJob, settings), checkpoint)
    else:
        evaluate(typed(EvaluationJob, settings), checkpoint)


def _prepare(config: DictConfig, launcher: list[str]) -> None:
    from occaware.data.settings import DataSettings
    from occaware.data.summary import prepare_data

    prepare_data(typed(DataSettings, config.data))


def _occlude(config: DictConfig, launcher: list[str]) -> None:
    from occaware.data.occluded_copy import occlude_data
    from occaware.data.occlusion.settings import OcclusionSettings
    from occaware.data.settings import DataSettings

    occlude_data(
        typed(DataSettings, config.data), typed(OcclusionSettings, config.occlusion), Path(config.output)
    )


def _reenact(config: DictConfig, launcher: list[str]) -> None:
    from occaware.data.reenactment.sets import ReenactmentSettings, reenact_data
    from occaware.data.settings import DataSettings

    reenact_data(
        typed(DataSettings, config.data), typed(ReenactmentSettings, config.reenact), Path(config.output)
    )


_COMMANDS: dict[str, Callable[[DictConfig, list[str]], None]] = {
    "train": _train,
    "evaluate": _evaluate,
    "prepare": _prepare,
    "occlude": _occlude,
    "reenact": _reenact,
}
_RUNS = ("train", "evaluate")  # the commands that make run folders


@contextmanager
def _sole_writer(output: Path) -> Iterator[None]:
    """The lock lies in the cache, since the output must be an empty folder."""
    lock = FileLock(cache_folder("locks") / f"{digest(str(output.resolve()))}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise OccawareError(f"{output}: another process is writing there") from None
    try:
        yield
    finally:
        lock.release()


def _start(command: str, launcher: list[str], config: DictConfig) -> None:
    if missing := OmegaConf.missing_keys(config):
        raise OccawareError(f"{command} needs {min(missing)}=...")
    if command in _RUNS:
        from occaware.training.running import set_up_libraries

        set_up_libraries()
    with _sole_writer(Path(config.output)) if "output" in config else nullcontext():
        _COMMANDS[command](config, launcher)


def run(command: str, arguments: list[str], launcher: list[str]) -> None:
    """`launcher` is the start of the command line, up to the overrides."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors come to us, to be told in one line
    refuse_lightning_names(arguments)
    safe, sweep = with_literal_paths(
        [a for a in arguments if a not in SWEEP_FLAGS], any(a in SWEEP_FLAGS for a in arguments)
    )
    sys.argv = [launcher[0], *(["--multirun"] if sweep else []), *with_requeues(safe)]

    def task(config: DictConfig) -> None:
        # In here, or Hydra adds a line of its own. A submitted job hands its error to the sweep.
        with nullcontext() if _is_submitted() else one_line_errors(), _config_errors():
            _start(command, launcher, config)

    # Hydra 1.3 has a help text that is not a string, which argparse's check refuses.
    with stop_on_signals(), _config_errors(), patch.object(ArgumentParser, "_check_help"):
        hydra.main(str(CONF), command, "1.3")(task)()
    if sweep and sweep.is_dir() and command in _RUNS:
        from occaware.training.cluster import is_first_process
        from occaware.training.evaluation.comparison import compare_runs

        if is_first_process():
            compare_runs([sweep], sweep / "comparison.html")


@contextmanager
def _config_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise OccawareError(_one_line(error)) from None


def _one_line(error: Exception) -> str:
    if isinstance(error, OmegaConfBaseException):
        unknown = isinstance(error, ConfigKeyError)
        return f"{error.full_key}: {'is no setting of this experiment' if unknown else first_line(error)}"
    text = " ".join(str(error).partition("Config search path")[0].partition("See https")[0].split())
    return text.partition("To append")[0].replace("Could not override", "unknown option") or first_line(
        error.__cause__ or error
    )
