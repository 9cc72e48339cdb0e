"""Files in the formats of each release. Never regenerate them: add new ones beside them."""

import gzip
import json
from pathlib import Path

import numpy as np
import torch

from occaware.action_units.calibration import Calibration
from occaware.action_units.network import load_au_network
from occaware.checkpoint import load_checkpoint
from occaware.data.store import RECORD, STORE_VERSION
from occaware.motion.stored import TrainedMotion

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected-1.json").read_text())


def unpacked(name, folder):
    (folder / name).write_bytes(gzip.decompress((STORED / f"{name}.gz").read_bytes()))
    return load_checkpoint(folder / name)


def test_an_au_checkpoint_of_format_1(tmp_path):
    checkpoint = unpacked("action_units-1.ckpt", tmp_path)
    with torch.no_grad():
        logits, _ = load_au_network(checkpoint)(torch.arange(3 * 160 * 160).sin().abs().view(1, 3, 160, 160))
    probabilities, _ = Calibration.from_header(checkpoint.header).apply(logits.numpy(), np.full((1, 2), 0.5))
    assert np.allclose(probabilities, EXPECTED["action_units"], atol=1e-4)


def test_a_motion_checkpoint_of_format_1(tmp_path):
    model = TrainedMotion.load(unpacked("motion-1.ckpt", tmp_path)).models[3]
    assert model.predict(np.sin(np.arange(12 * 300) ** 2).reshape(12, 25, 12)).tolist() == EXPECTED["motion"]


def test_predictions_of_the_first_release(cli, tmp_path):
    assert cli("report", STORED / "predictions-1.csv", "-o", tmp_path / "report.html") == 0
    assert "Face 0" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_prepared_records_keep_their_layout():
    assert [STORE_VERSION, str(RECORD)] == EXPECTED["record"]
