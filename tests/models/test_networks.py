import math
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

from occaware.core.alignment import CHIP_FACE, Alignment
from occaware.core.facs import POINTS
from occaware.core.landmarks import part_means
from occaware.core.part_boxes import CROPS
from occaware.data.augmentation import to_images
from occaware.models.backbones import create_trunk
from occaware.models.crops import Parts
from occaware.models.face_alignment_source import FaceAlignmentSource
from occaware.models.gated_parts import GatedArchitecture, GatedPartsNetwork, gated_spec
from occaware.models.loading import trained_source
from occaware.models.network import NetworkOutputs

PUBLISHED = GatedArchitecture("test_resnet", 0, False, 16, "visibility", False, False, False)


@pytest.fixture(scope="module")
def source():
    return trained_source("face_parts")


def network(source, **changes):
    torch.manual_seed(0)
    return GatedPartsNetwork(
        gated_spec(replace(PUBLISHED, **changes), ["AU01", "AU12"]), source=source
    ).eval()


def landmarks(hidden=()):
    logits = torch.full((1, 70), math.inf)
    logits[:, list(hidden)] = -math.inf
    return NetworkOutputs(
        torch.tensor(CHIP_FACE).float()[None], torch.full((1, 70), 0.05), logits, torch.zeros(1)
    )


def test_a_shut_gate_makes_the_output_independent_of_that_part(source):
    model, image = network(source), torch.rand(1, 3, 160, 160)
    changed = image.clone()
    changed[..., 105:, :] = 0  # below the nose's crop
    shut = landmarks(POINTS["mouth"])
    assert torch.equal(model.classify(image, shut), model.classify(changed, shut))
    assert not torch.allclose(model.classify(image, landmarks()), model.classify(changed, landmarks()))


@pytest.mark.parametrize(
    "options", [{}, {"context": True, "spatial_gates": True, "share_eyes": True, "flatten": True}]
)
def test_open_gates_equal_the_ungated_model(source, options):
    image = torch.rand(1, 3, 160, 160)
    gated = network(source, **options).classify(image, landmarks())
    assert torch.allclose(
        gated, network(source, gate="none", **options).classify(image, landmarks(range(70)))
    )


def test_a_mirrored_face_swaps_the_eyes(source, faces):
    image = to_images(torch.tensor(faces.read(np.array([0]))["chip"].copy()))
    image[..., 25:70, 82:140] = 0.2  # the person's left eye
    with torch.no_grad():
        seen = part_means(
            source(torch.cat([image, image.flip(-1)])).visibility_logits.sigmoid().numpy(),
            ("left_eye", "right_eye"),
        )
    assert (seen > 0.5).tolist() == [[False, True], [True, False]]


def test_frozen_parts_stay_frozen_in_training(source):
    model = network(source)
    model.freeze_stages(2)
    trunk = model.train().branches["mouth"]
    assert not any(p.requires_grad for p in [*trunk.layer1.parameters(), *model.source.parameters()])
    assert all(p.requires_grad for p in trunk.layer2.parameters())
    assert not trunk.bn1.training and not model.source.training


def test_another_au_set_keeps_the_shared_outputs(source):
    model, image = network(source), torch.rand(1, 3, 160, 160)
    other = model.with_aus(["AU12", "AU25"]).eval()
    assert torch.allclose(other(image).logits[:, 0], model(image).logits[:, 1])


def test_face_alignment_is_a_source_of_landmarks(tmp_path, monkeypatch):
    from face_alignment.api import models_urls
    from face_alignment.models import FAN

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    weights = FAN(4).state_dict()
    torch.save(weights, tmp_path / "hub/checkpoints" / models_urls["2DFAN-4"].rpartition("/")[2])
    model = network(trained_source("face_alignment"))
    found = model(torch.rand(1, 3, 160, 160))
    assert torch.equal(model.source.fan.conv1.weight, weights["conv1.weight"])
    assert (
        found.landmarks.shape == (1, 70, 2)
        and found.logits.isfinite().all()
        and model.spec.landmark_model is None
    )


class Spot(torch.nn.Module):
    """In FAN's place: every landmark is where the picture is bright."""

    def forward(self, crops):
        self.crops = crops
        return [torch.nn.functional.avg_pool2d(crops[:, :1], 4).expand(-1, 68, -1, -1)]


def test_face_alignment_gets_the_crop_that_it_would_cut_itself(monkeypatch):
    from face_alignment import models, utils

    monkeypatch.setattr(models, "FAN", lambda _: Spot())
    source, images = FaceAlignmentSource(), torch.zeros(40, 3, 160, 160)
    images[:, :, 116:124, 36:44] = 1
    assert torch.allclose(source(images).landmarks, torch.tensor([-0.5, 0.5]), atol=0.03)
    assert len(source.fan.crops) == 8  # the rest of the batch, after 32

    chip = Alignment.from_box(np.array([-50.0, -50, 100, 100]))
    centre = chip.to_chip(np.array([[0, -100 * utils.CENTER_Y_OFFSET]]))[0]
    half = utils.SCALE_FACTOR * (100 + 100) / utils.REFERENCE_SCALE / 2 / chip.scale
    assert np.allclose(source.window, [*centre, half, half], atol=0.05)

    source.load_state_dict({})  # as a checkpoint of 0.2.0 has it
    assert source.window.tolist() == [0, 0, 1.25, 1.25]


def test_small_maps_as_matrices_change_no_gradient():
    trunk, _ = create_trunk("mobilenetv3_small_100", False, (-2,))
    plain = timm.create_model("mobilenetv3_small_100", features_only=True, out_indices=(-2,)).double()
    plain.load_state_dict(trunk.double().state_dict(), strict=False)  # ours has no last stage
    images = torch.rand(4, 3, 48, 32).double()
    for model in (trunk, plain):
        model(images)[0].relu().sum().backward()
    assert torch.allclose(trunk.conv_stem.weight.grad, plain.conv_stem.weight.grad)


def test_sigma_score_follows_its_formula():
    unit = 2 / 2.1
    expected = 1 - math.exp(-((0.04 * unit) ** 2) / (2 * 0.05**2))
    assert Parts().sigma_scores(landmarks(), 0.04)[0, 0] == pytest.approx(expected, rel=1e-4)


def test_crops_hold_the_brows_and_the_chin():
    points = torch.tensor(CHIP_FACE).float()
    boxes = dict(zip(CROPS, Parts().boxes(points[None])[0], strict=True))
    for name, held in {"right_eye": range(17, 22), "left_eye": range(22, 27), "mouth": [8, 48, 54]}.items():
        assert ((points[list(held)] - boxes[name][:2]).abs() < boxes[name][2:]).all()


@pytest.mark.parametrize(
    ("backbone", "white"), [("tf_mobilenetv3_small_100", 1), ("resnet18", 0.515 / 0.229)]
)
def test_normalisation_is_the_backbones_own(source, backbone, white):
    model = network(source, backbone=backbone)
    assert model.normalise(torch.ones(1, 3, 1, 1))[0, 0].item() == pytest.approx(white)
