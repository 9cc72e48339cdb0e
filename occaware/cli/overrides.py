"""Command-line overrides, made safe for Hydra's grammar."""

import re
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from occaware.core.errors import OccawareError
from occaware.media.storage import WEIGHTS, digest

_PATH_KEY = re.compile(
    r"\+*(run_dir|sweep_dir|output|ckpt|init_from|data\.(path|soft_labels)|model\.(face_parts|original)"
    r"|scenes\.(empty|peopled)|reenact\.face_model|occlusion\.(cutouts|held_out)\.\w+)"
)
_MODEL_KEYS = ("ckpt", "init_from", "model.face_parts")
SWEEP_FLAGS = ("-m", "--multirun")
# What Lightning and its templates call a setting, and what we do.
_OUR_NAMES = {
    "trainer.max_epochs": "recipe.epochs",
    "trainer.min_epochs": "recipe.epochs",
    "trainer.max_steps": "recipe.epochs",
    "trainer.check_val_every_n_epoch": "recipe.validate_every",
    "trainer.strategy": "trainer=ddp",
    "trainer.gpus": "trainer.devices",
    "trainer.default_root_dir": "run_dir",
    "data.batch_size": "recipe.batch_size",
    "data.num_workers": "trainer.workers",
    "ckpt_path": "ckpt to evaluate, or init_from to fine-tune",
}
_REQUEUES = "hydra.launcher.max_num_timeout"


def _key(argument: str) -> str:
    return argument.partition("=")[0].lstrip("+")


def refuse_lightning_names(arguments: list[str]) -> None:
    for key in map(_key, arguments):
        if key in _OUR_NAMES:
            raise OccawareError(f"unknown option '{key}'; use {_OUR_NAMES[key]}")


def with_requeues(arguments: list[str]) -> list[str]:
    """By its own default, submitit gives up on a job at its first time-out."""
    if (launcher := "hydra/launcher=submitit_slurm") not in arguments or _REQUEUES in map(_key, arguments):
        return arguments
    at = arguments.index(launcher) + 1
    return [*arguments[:at], f"{_REQUEUES}=20", *arguments[at:]]


def quoted(text: str) -> str:
    """Hydra reads this as the text itself, whatever it holds."""
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _absolute(key: str, value: str) -> str:
    """So that a checkpoint finds its data from any folder. Shipped models keep their names."""
    named = value in {"face_alignment", *(path.stem for path in WEIGHTS.glob("*.safetensors"))}
    return value if named and key in _MODEL_KEYS else str(Path(value).expanduser().absolute())


def with_literal_paths(arguments: list[str], sweep: bool) -> tuple[list[str], Path | None]:
    """The arguments with paths quoted, and the folder of a sweep."""
    folder = Path("runs", f"sweep-{digest(arguments)[:6]}").absolute()
    safe = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        value = _unquoted(value)
        if not _PATH_KEY.fullmatch(key) or value in ("", "null"):
            safe.append(argument)
        elif sweep and key in ("run_dir", "sweep_dir"):
            folder = Path(value).expanduser().absolute()
        else:
            choices = value.split(",") if sweep and not Path(value).exists() else [value]
            safe.append(f"{key}={','.join(quoted(_absolute(key, choice)) for choice in choices)}")
    if not sweep:
        return safe, None
    # Beside the other overrides: Hydra takes them as one unbroken group.
    at = next((i for i, a in enumerate(safe) if "=" in a and not a.startswith("-")), len(safe))
    return [*safe[:at], f"sweep_dir={quoted(str(folder))}", *safe[at:]], folder
