import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from occaware.core.errors import OccawareError
from occaware.core.landmarks import part_means
from occaware.data.augmentation import faces_of, occlude
from occaware.data.batches import Batches, fixed_plans, training_plans
from occaware.data.manifest import read_manifest
from occaware.data.occlusion.placement import Occluder
from occaware.data.occlusion.templates import drawn_templates
from occaware.data.sample_random import SampleRandom

KINDS = ["none", "sunglasses", "hand", "mask"]


@pytest.fixture(scope="module")
def occluder():
    return Occluder(KINDS, 10, 0)


def covered(faces, occluder, plan):
    batch = Batches(faces, [plan])[0]
    return occlude(faces_of(batch), occluder, batch.kinds, SampleRandom(batch.randoms))


@pytest.mark.parametrize("kind", KINDS[1:])
def test_each_kind_has_four_different_shapes(kind):
    alphas = drawn_templates(kind, 4, 0)[..., 3] > 127
    assert all((a ^ b).sum() > 0.05 * a.sum() for i, a in enumerate(alphas) for b in alphas[:i])


@pytest.mark.parametrize(
    ("kind", "hidden", "seen"), [("mask", "mouth", "left_eye"), ("sunglasses", "left_eye", "mouth")]
)
def test_occluders_land_on_their_part(faces, occluder, kind, hidden, seen):
    result, _ = covered(faces, occluder, fixed_plans(np.arange(40), [kind], 40, 0)[0])
    visible = part_means(result.visible.numpy(), (hidden, seen))
    assert visible[:, 0].max() < 0.3 and visible[:, 1].mean() > 0.9


def test_none_changes_nothing(faces, occluder):
    plan = fixed_plans(np.arange(4), ["none"], 4, 0)[0]
    result, alpha = covered(faces, occluder, plan)
    assert alpha.max() == 0 and torch.equal(result.images, faces_of(Batches(faces, [plan])[0]).images)


def test_test_occluders_depend_on_the_face_and_not_on_its_batch(faces, occluder):
    together, _ = covered(faces, occluder, fixed_plans(np.arange(8), ["hand"], 8, 0)[0])
    alone, _ = covered(faces, occluder, fixed_plans(np.array([5]), ["hand"], 8, 0)[0])
    assert torch.allclose(together.images[5], alone.images[0], atol=1e-3)


def test_training_occluders_are_fresh_in_each_epoch(faces, occluder):
    first, second = (
        covered(faces, occluder, training_plans(np.array([3]), ["hand"], 1, 0, epoch)[0])[1]
        for epoch in (0, 1)
    )
    assert (first - second).abs().mean() > 0.02


def test_cutouts_replace_the_drawn_templates(faces, tmp_path):
    green = np.zeros((40, 60, 4), np.uint8)
    green[2:-2, 2:-2] = (0, 255, 0, 255)
    Image.fromarray(green).save(tmp_path / "a.PNG")
    result, alpha = covered(
        faces, Occluder(["mask"], 5, 0, {"mask": str(tmp_path)}), fixed_plans(np.arange(2), ["mask"], 2, 0)[0]
    )
    inside = result.images.permute(0, 2, 3, 1)[alpha[:, 0] > 0.999]
    assert len(inside) > 1000 and inside[:, [0, 2]].max() < 0.01
    Image.fromarray(green[..., :3]).save(tmp_path / "b.png")
    with pytest.raises(OccawareError, match="b.png.*transparent"):
        Occluder(["mask"], 5, 0, {"mask": str(tmp_path)})


def test_occlude_writes_a_data_set_that_keeps_its_splits(cli, tmp_path):
    assert cli("occlude", "data.people=3", f"output={tmp_path / 'out'}") == 0
    table = read_manifest(tmp_path / "out/manifest.csv").table
    assert table["occluder"].value_counts().to_dict() == dict.fromkeys(KINDS, 15)
    assert table.groupby("subject")["split"].nunique().max() == 1
    pair = table[table["source_image"] == table["source_image"].iloc[0]].set_index("occluder")
    clean, masked = (
        np.asarray(Image.open(tmp_path / "out" / pair["image"][k]), float) for k in ("none", "mask")
    )
    assert np.abs(clean - masked)[:40].mean() < 1 and np.abs(clean - masked)[120:160, 90:120].mean() > 10
    assert pd.Series(pair["visible_62"]).to_dict() | {"hand": 0} == {
        "none": 1,
        "sunglasses": 1,
        "hand": 0,
        "mask": 0,
    }
    assert (tmp_path / "out/preview.jpg").exists()
    assert "not empty" in cli("occlude", "data.people=3", f"output={tmp_path / 'out'}")
