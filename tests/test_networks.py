import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from occaware.action_units import metrics
from occaware.action_units.calibration import Calibration, best_threshold, sigmoid
from occaware.action_units.loss import BalancedBCE
from occaware.action_units.network import AUArchitecture, AUNetwork
from occaware.data.augmentation import to_images
from occaware.data.drawn.anatomy import express, random_person
from occaware.data.drawn.portrait import Portrait
from occaware.face_parts.crops import Parts
from occaware.face_parts.loading import trained_source
from occaware.face_parts.loss import gaussian_nll
from occaware.face_parts.network import Landmarks, create_trunk
from occaware.faces.chips import CHIP_FACE
from occaware.faces.landmarks import part_means
from occaware.facs import DEFAULT_AUS, POINTS

PUBLISHED = AUArchitecture("test_resnet", 0, False, 16, "visibility", False, False, False)


@pytest.fixture(scope="module")
def source():
    return trained_source("face_parts")


def network(source, **changes):
    torch.manual_seed(0)
    return AUNetwork(replace(PUBLISHED, **changes), ["AU01", "AU12"], source).eval()


def landmarks(hidden=()):
    logits = torch.full((1, 70), math.inf)
    logits[:, list(hidden)] = -math.inf
    return Landmarks(torch.tensor(CHIP_FACE).float()[None], torch.full((1, 70), 0.05), logits, torch.zeros(1))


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
    assert torch.allclose(other(image)[0][:, 0], model(image)[0][:, 1])


def test_face_alignment_is_a_source_of_landmarks(tmp_path, monkeypatch):
    from face_alignment.api import models_urls
    from face_alignment.models import FAN

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    weights = FAN(4).state_dict()
    torch.save(weights, tmp_path / "hub/checkpoints" / models_urls["2DFAN-4"].rpartition("/")[2])
    model = network(trained_source("face_alignment"))
    logits, found = model(torch.rand(1, 3, 160, 160))
    assert torch.equal(model.source.fan.conv1.weight, weights["conv1.weight"])
    assert (
        found.points.shape == (1, 70, 2)
        and logits.isfinite().all()
        and model.describe()["face_parts"] is None
    )


def test_padding_by_hand_changes_no_gradient():
    trunk, _ = create_trunk("mobilenetv3_small_100", False, (-2,))
    plain, images = copy.deepcopy(trunk.double()), torch.rand(4, 3, 48, 32).double()
    for module in plain.modules():
        if isinstance(module, torch.nn.Conv2d):
            module.__class__ = torch.nn.Conv2d
    for model in (trunk, plain):
        model(images)[0].relu().sum().backward()
    assert torch.allclose(trunk.conv_stem.weight.grad, plain.conv_stem.weight.grad)


def test_sigma_score_follows_its_formula():
    unit = 2 / 2.1
    expected = 1 - math.exp(-((0.04 * unit) ** 2) / (2 * 0.05**2))
    assert Parts().sigma_scores(landmarks(), 0.04)[0, 0] == pytest.approx(expected, rel=1e-4)


def test_gaussian_nll_by_hand():
    points, sigma = torch.tensor([[[3.0, 4.0], [0, 1], [9, 9]]]), torch.tensor([[2.0, 1, 1]])
    loss = gaussian_nll(points, sigma, torch.zeros(1, 3, 2), torch.tensor([[1.0, 1, 0]]))
    assert loss.item() == pytest.approx((math.log(4) + 25 / 8 + 0.5) / 2)


def test_balanced_bce_by_hand():
    loss = BalancedBCE(np.array([[1], [0], [0], [np.nan]]), beta=0.5)  # effective numbers: 1 and 1.5
    value = loss(torch.tensor([[1.0], [2.0], [50.0]]), torch.tensor([[1.0], [0.0], [math.nan]]))
    assert value.item() == pytest.approx((1.2 * math.log(1 + math.e**-1) + 0.8 * math.log(1 + math.e**2)) / 2)


def test_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    scores, labels = rng.random((200, 4)), rng.integers(0, 2, (200, 4)).astype(float)
    labels[rng.random((200, 4)) < 0.3] = np.nan
    labels[:, 2], labels[:, 3] = 0, np.nan
    f1, area = metrics.f1(scores > 0.5, labels), metrics.pr_auc(scores, labels)
    for au in (0, 1):
        known = ~np.isnan(labels[:, au])
        assert f1[au] == pytest.approx(reference.f1_score(labels[known, au], scores[known, au] > 0.5))
        assert area[au] == pytest.approx(
            reference.average_precision_score(labels[known, au], scores[known, au]), abs=1e-6
        )
    assert np.isnan([f1[2:], area[2:]]).all() and metrics.defined_mean(f1) == pytest.approx(f1[:2].mean())


def test_the_threshold_has_the_best_f1():
    rng = np.random.default_rng(1)
    scores = rng.random(300).round(2)
    truth = (rng.random(300) < scores).astype(float)
    best = max(reference.f1_score(truth, scores >= t) for t in set(scores))
    assert reference.f1_score(truth, scores >= best_threshold(scores, truth, 0.5)) == pytest.approx(best)


def test_calibration_learns_to_distrust_hidden_parts():
    rng = np.random.default_rng(2)
    logits, seen = rng.normal(0, 3, (6000, 1)), rng.integers(0, 2, (6000, 1)).astype(float)
    true = sigmoid(0.5 * logits * seen - 1)
    fitted = Calibration.fit(True, logits, seen, (rng.random(true.shape) < true).astype(float))
    assert np.abs(fitted.apply(logits, seen)[0] - true).mean() < 0.02


@pytest.mark.parametrize("au", DEFAULT_AUS)
def test_each_au_changes_the_drawn_face(au):
    rng = np.random.default_rng(3)
    person = random_person(rng)
    portrait = Portrait(person, rng, 208)
    rest, moved = (portrait.paint(express(person, s), s)[0].astype(int) for s in ({}, {au: 0.8}))
    assert (np.abs(rest - moved).max(-1) > 15).sum() > 60
