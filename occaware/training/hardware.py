"""The settings of what a job runs on."""

import ctypes
import platform
import re
from dataclasses import dataclass

import torch

from occaware.core.errors import OccawareError, require_choice, require_positive
from occaware.training.cluster import Layout, find_layout

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Loading:
    """None leaves a choice to the device."""

    workers: int | None = None
    eval_batch_size: int | None = None

    def evaluation_batch(self, device: torch.device) -> int:
        return self.eval_batch_size or (128 if device.type == "cuda" else 32)


AUTOMATIC_LOADING = Loading()


@dataclass
class TrainerSettings:
    accelerator: str
    devices: int
    num_nodes: int
    precision: str
    compile: bool
    export: bool = True
    workers: int | None = None
    eval_batch_size: int | None = None

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "cuda"))
        require_choice("trainer.precision", self.precision, ("auto", "32-true", "bf16-mixed", "16-mixed"))
        require_positive(
            **{
                "trainer.num_nodes": self.num_nodes,
                "trainer.devices": abs(self.devices),
                "trainer.workers + 1": (self.workers or 0) + 1,
                "trainer.eval_batch_size": self.eval_batch_size,
            }
        )

    @property
    def device(self) -> torch.device:
        if self.accelerator == "cuda" and not torch.cuda.is_available():
            raise OccawareError("trainer.accelerator is cuda, but PyTorch sees no GPU")
        if self.accelerator == "cpu" or not torch.cuda.is_available():
            return torch.device("cpu")
        _require_kernels()
        return torch.device("cuda")

    @property
    def loading(self) -> Loading:
        return Loading(self.workers, self.eval_batch_size)

    def layout(self) -> Layout:
        gpus = torch.cuda.device_count() if self.device.type == "cuda" else 0
        return find_layout(self.devices, self.num_nodes, gpus)

    def chosen_precision(self) -> str:
        if self.precision != "auto":
            return self.precision
        if self.device.type == "cpu":
            return "32-true"
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"


def _require_kernels() -> None:
    """PyTorch counts a card as available even when it has no code for it."""
    built = [
        int(number) for number in re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    ]
    major, minor = torch.cuda.get_device_capability()
    if built and 10 * major + minor < min(built):
        raise OccawareError(
            f"the {torch.cuda.get_device_name()} has compute capability {major}.{minor}, and this PyTorch "
            f"needs {min(built) / 10:.1f}; install its build for an older CUDA (see pytorch.org), "
            "or set trainer.accelerator=cpu"
        )


def tune_cpu() -> None:
    torch.set_flush_denormal(True)  # dying channels produce them, and they are slow
    # glibc returns each large tensor to the system, and faulting it in again slows every step.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
