"""Files in the formats of each release. Never regenerate them: add new ones beside them."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hydra import compose, initialize_config_dir

from occaware import Analyzer
from occaware.analysis.chip_model import ChipModel
from occaware.cli.configured import CONF, typed
from occaware.core.calibration import Evidence
from occaware.core.spec import IMAGENET
from occaware.data.store import RECORD, STORE_VERSION
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from occaware.motion.stored import TrainedMotion
from occaware.training.jobs import AUJob
from tests.support import TINY

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected-1.json").read_text())
EXPECTED_2 = json.loads((STORED / "expected-2.json").read_text())


def unpacked(name, folder):
    (folder / name).write_bytes(gzip.decompress((STORED / f"{name}.gz").read_bytes()))
    return folder / name


@pytest.mark.parametrize("suffix", ["ckpt", "safetensors"])
def test_an_au_checkpoint_of_format_1(tmp_path, suffix):
    checkpoint = load_checkpoint(unpacked(f"action_units-1.{suffix}", tmp_path))
    with torch.no_grad():
        logits = load_network(checkpoint)(torch.arange(3 * 160 * 160).sin().abs().view(1, 3, 160, 160)).logits
    probabilities, _ = checkpoint.spec.calibration.apply(
        logits.numpy(), Evidence(np.full((1, 2), 0.5), np.full(1, 0.5))
    )
    assert np.allclose(probabilities, EXPECTED["action_units"], atol=1e-4)
    assert checkpoint.spec.normalisation == checkpoint.spec.landmark_model.normalisation == IMAGENET


def test_an_onnx_export_of_format_1(tmp_path, photo):
    path, chips = unpacked("action_units-1.onnx", tmp_path), photo[None, :160, :160].copy()
    network = load_network(load_checkpoint(unpacked("action_units-1.ckpt", tmp_path)))
    expected = network(torch.tensor(chips).permute(0, 3, 1, 2) / 255).to_arrays()
    assert np.allclose(ChipModel(path).run(chips).logits, expected.logits, atol=1e-4)
    assert Analyzer(path, "none").analyze(photo)[list(network.spec.aus)].notna().all(axis=None)


@pytest.mark.parametrize("suffix", ["ckpt", "safetensors", "onnx"])
def test_a_single_pass_model_of_format_2(tmp_path, photo, suffix):
    path, chips = unpacked(f"single_pass-2.{suffix}", tmp_path), photo[None, :64, :64].copy()
    if suffix == "onnx":
        outputs = ChipModel(path).run(chips)
    else:
        network = load_network(load_checkpoint(path))
        outputs = network(torch.tensor(chips).permute(0, 3, 1, 2) / 255).to_arrays()
    for name, values in EXPECTED_2["single_pass"].items():
        assert np.allclose(getattr(outputs, name), values, atol=1e-3)


@pytest.mark.parametrize("run", ["run-1", "run-2"])
def test_a_run_folder_is_compared(cli, tmp_path, capsys, run):
    assert cli("compare", STORED / run, "-o", tmp_path / "c.html") == 0
    f1 = json.loads((STORED / run / "metrics.json").read_text())["conditions"]["mask"]["f1"]["mean"]
    assert f"{f1:.3f}" in capsys.readouterr().out


def test_a_run_keeps_its_identity_until_a_newer_setting_is_changed():
    @dataclass
    class LaterJob(AUJob):
        added: float = 0.5

    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("train", [*TINY, "recipe.optimizer=muon", "name=occlusion_aware"])
    stored = yaml.safe_load((STORED / "run-1/config.yaml").read_text())
    job = typed(LaterJob, config)
    assert job.identity() == {
        k: v for k, v in stored.items() if k not in ("run_dir", "sweep_dir", "trainer", "logger")
    }
    job.added = 1.0
    assert job.identity()["added"] == 1.0


def test_a_motion_checkpoint_of_format_1(tmp_path):
    model = TrainedMotion.load(load_checkpoint(unpacked("motion-1.ckpt", tmp_path))).models[3]
    assert model.predict(np.sin(np.arange(12 * 300) ** 2).reshape(12, 25, 12)).tolist() == EXPECTED["motion"]


def test_a_motion_checkpoint_of_format_2(tmp_path):
    motion = TrainedMotion.load(load_checkpoint(unpacked("motion-2.ckpt", tmp_path)))
    assert motion.method == "visible_regions"
    features = np.sin(np.arange(300) ** 2).reshape(1, 25, 12) ** 2
    for method, expected in EXPECTED_2["motion"].items():
        detectors = motion.methods[method][3].detectors
        assert np.allclose([each.probability(features)[0] for each in detectors], expected, atol=1e-4)


@pytest.mark.parametrize("table", ["predictions-1.csv", "predictions-2.csv", "predictions-2.parquet"])
def test_predictions_are_reported(cli, tmp_path, table):
    assert cli("report", STORED / table, "-o", tmp_path / "report.html") == 0
    assert "Face 0" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_prepared_records_keep_their_layout():
    assert [STORE_VERSION, str(RECORD)] == EXPECTED["record"]
