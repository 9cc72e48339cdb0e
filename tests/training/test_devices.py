"""What a GPU needs of a training step, checked without one: PyTorch's meta device holds no values."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from occaware.data.batches import Batches, training_plans
from occaware.training import train
from tests.support import DESIGNS


class HostTraffic(TorchDispatchMode):
    """Lists the operations that join the two devices. Reading a meta tensor's value raises by itself."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        tensors = [t for t in tree_leaves((arguments, options, result)) if torch.is_tensor(t) and t.ndim]
        if len({t.device for t in tensors}) > 1:
            self.operations.append(operation)
        return result


@pytest.mark.parametrize("settings", DESIGNS.values(), ids=DESIGNS)
def test_a_step_stays_on_its_device(cli, tmp_path, monkeypatch, settings):
    monkeypatch.setattr(train, "fit", fit := Mock(side_effect=SystemExit(0)))
    assert (
        cli("train", *settings, "recipe.occluders=[sunglasses,hand,mask,clutter]", f"run_dir={tmp_path}") == 0
    )
    module = fit.call_args.args[0].to("meta")
    faces, occlusion = module.data.faces, module.data.occlusion
    batch = Batches(faces, training_plans(module.data.training_rows, occlusion.train, 8, 0, 0))[0].to("meta")
    occluder = occlusion.training_occluder().to("meta")
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it refuses this device
    module.loss(batch, occluder)  # the first step may copy constants over
    with HostTraffic() as traffic:
        (loss := module.loss(batch, occluder)).backward()
    assert loss.is_meta and traffic.operations == []
