import math

import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from occaware.core.calibration import Evidence, sigmoid
from occaware.training import metrics
from occaware.training.calibration import best_threshold, fit_calibration
from occaware.training.losses import BalancedBCE, gaussian_nll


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
    evidence = Evidence(seen, np.ones(len(seen)))
    fitted = fit_calibration(True, logits, evidence, (rng.random(true.shape) < true).astype(float))
    assert np.abs(fitted.apply(logits, evidence)[0] - true).mean() < 0.02


def test_calibration_restores_logits_that_a_cover_elsewhere_has_shrunk():
    rng = np.random.default_rng(3)
    bare, face = rng.normal(0, 3, (6000, 1)), rng.choice([0.5, 1], 6000)
    logits, evidence, true = bare * face[:, None], Evidence(np.ones_like(bare), face), sigmoid(bare)
    fitted = fit_calibration(True, logits, evidence, (rng.random(true.shape) < true).astype(float))
    assert np.abs(fitted.apply(logits, evidence)[0] - true).mean() < 0.02


def test_icc_is_the_two_way_analysis_of_variance():
    rng = np.random.default_rng(3)
    coded = rng.integers(0, 6, 40).astype(float)
    ratings = np.column_stack([0.7 * coded + rng.normal(1, 1, 40), coded])
    between = 2 * ratings.mean(1).var(ddof=1)
    residuals = ratings - ratings.mean(0) - ratings.mean(1, keepdims=True) + ratings.mean()
    error = (residuals**2).sum() / 39
    labels = np.vstack([np.column_stack([coded, 0 * coded, np.nan * coded]), [np.nan] * 3])
    intensities = np.append(ratings[:, 0], 5)[:, None].repeat(3, 1)
    expected = [(between - error) / (between + error), np.nan, np.nan]
    assert np.allclose(metrics.icc(intensities, labels), expected, equal_nan=True)
    assert metrics.mean_absolute_error(intensities, labels)[0] == pytest.approx(
        np.abs(np.diff(ratings)).mean()
    )
