import os

import numpy as np
import pytest
import torch

from occaware import Analyzer, OccawareError
from occaware.action_units.export import ChipNetwork
from occaware.analysis.models import exported_model
from occaware.checkpoint import load_checkpoint
from occaware.faces.chip_model import ChipModel
from occaware.storage import WEIGHTS


class Payload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_bad_checkpoints_are_refused_and_run_no_code(cli, tmp_path):
    good = load_checkpoint("face_parts").contents()
    torch.save(good, tmp_path / "good")
    (tmp_path / "truncated").write_bytes((tmp_path / "good").read_bytes()[:100_000])
    torch.save({"state_dict": {}}, tmp_path / "not an occaware")
    torch.save(good | {"occaware": good["occaware"] | {"format": 99}}, tmp_path / "newer")
    torch.save(good | {"extra": Payload(tmp_path / "ran")}, tmp_path / "pickled code")
    torch.save(good | {"occaware": {"format": 1, "task": "action_units"}}, tmp_path / "lacks")
    for name in ("truncated", "not an occaware", "newer", "pickled code", "lacks", "no such"):
        for error in (
            cli("evaluate", f"ckpt={tmp_path / name}"),
            cli("predict", "a.jpg", "-o", tmp_path / "o.csv", "--checkpoint", tmp_path / name),
        ):
            assert error.count(name) == 2 and "\n" not in error
    assert not (tmp_path / "ran").exists()


def agree(checkpoint, onnx_file, chips, tolerance):
    with torch.no_grad():
        expected = ChipNetwork(load_checkpoint(checkpoint))(torch.tensor(chips))
    for found, wanted in zip(ChipModel(onnx_file).run(chips).values(), expected, strict=True):
        assert np.allclose(found, wanted, atol=tolerance)


@pytest.mark.parametrize(("name", "megabytes"), [("face_parts", 8), ("compact", 12)])
def test_shipped_models_agree_with_their_exports(faces, name, megabytes):
    agree(name, WEIGHTS / f"{name}.onnx", faces.read(np.arange(5))["chip"].copy(), 0.05)
    assert all(
        (WEIGHTS / f"{name}.{suffix}").stat().st_size < megabytes * 1e6 for suffix in ("onnx", "safetensors")
    )


def test_a_trained_checkpoint_is_exported_and_predicts(trained, faces, photo):
    exported = exported_model(trained / "best.ckpt")
    for count in (1, 5):
        agree(trained / "best.ckpt", exported, faces.read(np.arange(count))["chip"].copy(), 1e-3)
    assert (
        str(trained.parent).encode() not in exported.read_bytes()
        and b"site-packages" not in exported.read_bytes()
    )
    assert Analyzer(trained / "best.ckpt", "none").analyze(photo)["AU09"].between(0, 1).all()
    with pytest.raises(OccawareError, match="not for action units"):
        Analyzer("face_parts", "none")
