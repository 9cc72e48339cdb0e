"""Layouts from the variables that launchers set, and what a GPU changes. Nothing here needs either."""

import os
from types import SimpleNamespace

import pytest
import timm
import torch
from lightning_fabric.plugins.environments.lightning import find_free_network_port

from occaware.cli.overrides import with_requeues
from occaware.core.errors import OccawareError
from occaware.data import batches
from occaware.data.batches import Batches, fixed_plans
from occaware.training.cluster import find_layout, is_first_process
from occaware.training.hardware import TrainerSettings
from occaware.training.trainer import synchronise_batch_norm
from tests.support import TINY, finish, start


def slurm(tasks, task=0, nodes=1, **others):
    names = {"NTASKS": tasks, "PROCID": task, "NNODES": nodes, "LOCALID": task % (tasks // nodes)}
    return {f"SLURM_{name}": value for name, value in names.items()} | others


SECOND_NODE = {"MASTER_ADDR": "localhost", "MASTER_PORT": 1, "NODE_RANK": 1}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": 4, "LOCAL_WORLD_SIZE": 2, "GROUP_RANK": 1, "RANK": 2}
# Variables; trainer.devices, trainer.num_nodes and the GPUs in view; devices, nodes, first GPU and node rank.
LAYOUTS = {
    "alone": ({}, (1, 1, 4), (1, 1, 0, 0)),
    "one task with every GPU": (slurm(1), (-1, 1, 4), (4, 1, 0, 0)),
    "tasks that see every GPU": (slurm(4, 3), (-1, 1, 4), (1, 4, 3, 3)),
    "tasks that see their own": (slurm(4, 3, nodes=2), (1, 1, 1), (1, 4, 0, 3)),
    "a task on each node": (slurm(2, 1, nodes=2), (-1, 1, 4), (4, 2, 0, 1)),
    "a batch script without srun": (slurm(8, ENVIRONMENT="BATCH"), (1, 1, 0), (1, 1, 0, 0)),
    "srun in a batch script": (slurm(2, ENVIRONMENT="BATCH", SLURM_STEP_ID=0), (1, 1, 0), (1, 2, 0, 0)),
    "a second node by hand": (SECOND_NODE, (-1, 2, 2), (2, 2, 0, 1)),
    "torchrun": (TORCHRUN, (1, 1, 2), (2, 2, 0, 1)),
}


def set_variables(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


@pytest.mark.parametrize("case", LAYOUTS)
def test_layouts(monkeypatch, case):
    variables, settings, expected = LAYOUTS[case]
    set_variables(monkeypatch, variables)
    layout = find_layout(*settings)
    assert (layout.devices, layout.nodes, layout.first_gpu, layout.environment.node_rank()) == expected
    assert is_first_process() == (expected[-1] == 0)


@pytest.mark.parametrize(
    ("variables", "settings", "message"),
    [
        (slurm(4, 3), (-1, 1, 2), "more tasks on this node than its 2 GPUs"),
        (SECOND_NODE, (-1, 1, 2), "NODE_RANK is 1, but trainer.num_nodes is 1"),
        ({}, (4, 1, 2), "PyTorch sees 2"),
    ],
)
def test_impossible_layouts(monkeypatch, variables, settings, message):
    set_variables(monkeypatch, variables)
    with pytest.raises(OccawareError, match=message):
        find_layout(*settings)


def test_two_slurm_tasks_with_a_device_each_train_one_model(tmp_path):
    arguments = ["train", *TINY, "recipe.epochs=1", "occlusion.test=[none]", f"run_dir={tmp_path}"]
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": find_free_network_port()}
    tasks = [os.environ | {k: str(v) for k, v in slurm(2, task, **meeting).items()} for task in range(2)]
    with start(*arguments, env=tasks[1]) as second:
        code, output = finish(*arguments, env=tasks[0])
        if code:
            second.kill()
        assert "Run folder" not in second.communicate()[0]
    assert code == second.returncode == 0 and "in 2 processes" in output and "Run folder" in output


def test_a_submitted_job_is_requeued_unless_told_otherwise():
    arguments = ["hydra/launcher=submitit_slurm", "--cfg", "hydra"]
    assert with_requeues(arguments)[1] == "hydra.launcher.max_num_timeout=20"
    assert with_requeues(own := [*arguments, "hydra.launcher.max_num_timeout=0"]) == own


def test_a_card_that_is_too_old_gets_an_instruction(monkeypatch):
    card = {
        "is_available": True,
        "get_arch_list": ["sm_75", "sm_90a", "compute_120"],
        "get_device_name": "P100",
    }
    for name, value in card.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    settings = TrainerSettings("auto", 1, 1, "auto", False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 5))
    assert settings.device.type == "cuda"
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (6, 0))
    with pytest.raises(OccawareError, match="P100 has compute capability 6.0.*needs 7.5.*accelerator=cpu"):
        settings.layout()


@pytest.mark.parametrize(("free", "size", "workers"), [(64e6, 100, 1), (32e6, 100, 0), (8e9, 100, 6)])
def test_loader_workers_fit_shared_memory(faces, monkeypatch, tmp_path, free, size, workers):
    monkeypatch.setattr(batches, "usable_cores", lambda: 16)
    monkeypatch.setattr(batches, "_SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(batches.shutil, "disk_usage", lambda _: SimpleNamespace(free=int(free)))
    assert Batches(faces, fixed_plans(faces.rows("all"), ["none"], size, 0)).affordable_workers(1) == workers


def test_synchronised_batch_norm_keeps_the_network_and_its_frozen_layers():
    network, images = timm.create_model("test_efficientnet"), torch.rand(2, 3, 32, 32)
    frozen = network.bn1.eval()
    before, names = network(images), list(network.state_dict())
    synchronise_batch_norm(network)
    assert network.bn1 is frozen and isinstance(network.bn2, torch.nn.SyncBatchNorm)
    assert torch.allclose(network(images), before) and list(network.state_dict()) == names
