"""How a job's processes are laid out: started by us, by Slurm's `srun`, or by `torchrun`."""

import os
from dataclasses import dataclass, field

from lightning_fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.slurm import SLURMEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment

from occaware.core.errors import OccawareError

_RANKS = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
_CPU_PROCESSES = 2


def _number(name: str, default: int = 0) -> int:
    return int(os.environ.get(name) or default)


def is_first_process() -> bool:
    """The one that writes a training run's files."""
    return not any(map(_number, _RANKS))


def slurm_tasks() -> int:
    """How many copies of this command `srun` started."""
    # A batch script and the shell of an allocation have the number of tasks too, and run only once.
    script = os.environ.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in os.environ
    shell = "SLURM_PROCID" not in os.environ or not SLURMEnvironment.detect()
    return 1 if script or shell else _number("SLURM_NTASKS", 1)


class _SlurmTasks(LightningEnvironment):
    """Each task acts as a node. Lightning's own class needs one task per GPU, each seeing every GPU."""

    def node_rank(self) -> int:
        return _number("SLURM_PROCID")

    @property
    def main_address(self) -> str:
        nodes = os.environ.get("SLURM_STEP_NODELIST") or os.environ.get("SLURM_NODELIST", "127.0.0.1")
        return os.environ.get("MASTER_ADDR") or SLURMEnvironment.resolve_root_node_address(nodes)

    @property
    def main_port(self) -> int:
        return _number("MASTER_PORT", 15_000 + _number("SLURM_JOB_ID") % 10_000)


@dataclass(frozen=True)
class Layout:
    devices: int = 1  # per node
    nodes: int = 1
    environment: ClusterEnvironment = field(default_factory=LightningEnvironment)
    first_gpu: int = 0

    @property
    def processes(self) -> int:
        return self.devices * self.nodes


def find_layout(devices: int, nodes: int, gpus: int) -> Layout:
    """`devices` and `nodes` are as set; `gpus` is how many this process sees, or 0 to train on the CPU."""
    if TorchElasticEnvironment.detect():
        local = _number("LOCAL_WORLD_SIZE", 1)
        return Layout(local, _number("WORLD_SIZE", 1) // local, TorchElasticEnvironment())
    tasks = slurm_tasks()
    if tasks > _number("SLURM_STEP_NUM_NODES", _number("SLURM_NNODES", 1)):
        return Layout(1, tasks, _SlurmTasks(), _gpu_of_task(gpus))
    if 0 < gpus < devices:
        raise OccawareError(f"trainer.devices is {devices}, but PyTorch sees {gpus}")
    if tasks > 1:  # one on each node, which starts a process for each further device
        return Layout(devices if devices > 0 else gpus or 1, tasks, _SlurmTasks())
    if nodes > 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= os.environ.keys():
        raise OccawareError(
            f"trainer.num_nodes is {nodes}: start the command with srun, or on each node with "
            "MASTER_ADDR, MASTER_PORT and NODE_RANK set"
        )
    layout = Layout(devices if devices > 0 else gpus or _CPU_PROCESSES, nodes)
    if _number("NODE_RANK") >= nodes or (layout.processes == 1 and not is_first_process()):
        name = next(name for name in reversed(_RANKS) if _number(name))
        raise OccawareError(
            f"{name} is {_number(name)}, but trainer.num_nodes is {nodes}; raise it, or unset {name}"
        )
    return layout


def _gpu_of_task(gpus: int) -> int:
    """Slurm shows a task either its own GPU alone, or all of its node's."""
    task = _number("SLURM_LOCALID")
    if task >= gpus > 1:
        raise OccawareError(
            f"Slurm started more tasks on this node than its {gpus} GPUs; give one task to each"
        )
    return task if gpus > 1 else 0
