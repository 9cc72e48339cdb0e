import math

import pandas as pd
import pytest
import torch

from occaware.core.facs import POINTS
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from occaware.training.losses import intensity_loss
from occaware.training.single_pass_module import in_view
from tests.support import TINY

SMALL = [*TINY, "experiment=compact", "model.size=64", "model.width=16", "occlusion.test=[none]"]


def test_it_learns_the_outputs_that_its_data_labels(cli, drawn_manifest, tmp_path):
    assert cli("train", *SMALL, "recipe.epochs=1", f"run_dir={tmp_path / 'a'}") == 0
    assert not {"intensities", "head_pose"} & {*load_checkpoint(tmp_path / "a/best.ckpt").spec.outputs}
    table = pd.read_csv(drawn_manifest).copy()
    table = table.assign(image=f"{drawn_manifest.parent}/" + table["image"])
    images, read = torch.rand(4, 3, 64, 64, generator=torch.manual_seed(0)), []
    for pitch, intensity in ((-30, 1), (30, 5)):
        labels, run = tmp_path / f"{pitch}.csv", tmp_path / str(pitch)
        taught = table.assign(head_yaw=0, head_pitch=pitch, head_roll=0, AU12_intensity=intensity)
        taught.to_csv(labels, index=False)
        assert cli("train", *SMALL, "data=manifest", f"data.path={labels}", f"run_dir={run}") == 0
        network = load_network(load_checkpoint(run / "last.ckpt")).eval()
        read.append(network(images))
    low, high, au12 = *read, network.spec.aus.index("AU12")
    assert (high.head_pose - low.head_pose)[:, 1].min() > 1
    assert (high.intensities - low.intensities)[:, au12].min() > 0


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.gate=sigma", "model.gate is 'sigma'"),
        ("model.face_parts=face_parts", "must be a face part model with"),
    ],
)
def test_settings_that_do_not_fit_are_named(cli, tmp_path, setting, message):
    assert message in cli("train", *SMALL, setting, f"run_dir={tmp_path}")


def test_a_covered_twin_is_compared_only_on_the_aus_that_it_still_shows():
    covered = torch.zeros(3, 70)
    covered[1, POINTS["mouth"]] = covered[2, POINTS["left_brow"]] = 1
    assert in_view(covered, ["AU01", "AU05", "AU12"]).int().tolist() == [[1, 1, 1], [1, 1, 0], [0, 1, 1]]


def test_presence_bounds_an_intensity_that_is_not_labelled():
    def loss(intensity, target, presence):
        return intensity_loss(
            *(torch.tensor([[float(value)]]) for value in (intensity, target, presence))
        ).item()

    assert [loss(-2, math.nan, 0), loss(4, math.nan, 1), loss(4, math.nan, math.nan)] == [0, 0, 0]
    assert [loss(2, math.nan, 0), loss(0, math.nan, 1), loss(1, 3, 1)] == [2, 0.5, 2]
