import os

import numpy as np
import pytest
import torch

from occaware import Analyzer, OccawareError
from occaware.analysis.chip_model import ChipModel
from occaware.analysis.exports import export_path
from occaware.data.augmentation import to_images
from occaware.media.opencv import cv2
from occaware.media.storage import WEIGHTS
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from tests.support import TINY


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
    with pytest.raises(OccawareError, match=r"^\S*truncated: is truncated[^\n]*$"):
        Analyzer(tmp_path / "truncated", "none")  # told by the process that exports it
    assert not (tmp_path / "ran").exists()


def agree(checkpoint, onnx_file, chips, tolerance):
    expected = load_network(load_checkpoint(checkpoint))(to_images(torch.tensor(chips))).to_arrays()
    model = ChipModel(onnx_file)
    found = model.run(chips)
    for name in model.spec.outputs:
        assert np.allclose(getattr(found, name), getattr(expected, name), atol=tolerance)


@pytest.mark.parametrize(("name", "megabytes"), [("face_parts", 8), ("compact", 12)])
def test_shipped_models_agree_with_their_exports(faces, name, megabytes):
    size = load_checkpoint(name).spec.chip.size
    chips = np.array([cv2.resize(chip, (size, size)) for chip in faces.read(np.arange(5))["chip"]])
    agree(name, WEIGHTS / f"{name}.onnx", chips, 0.05)
    assert all(
        (WEIGHTS / f"{name}.{suffix}").stat().st_size < megabytes * 1e6 for suffix in ("onnx", "safetensors")
    )


def test_a_trained_checkpoint_is_exported_and_predicts(cli, trained, faces, photo):
    exported = export_path(trained / "best.ckpt")
    again = [setting for setting in TINY if setting != "trainer.export=false"]
    assert cli("train", *again, "group_by=[subject]", f"run_dir={trained}") == 0 and exported.exists()
    for count in (1, 5):
        agree(trained / "best.ckpt", exported, faces.read(np.arange(count))["chip"].copy(), 1e-3)
    assert (
        str(trained.parent).encode() not in exported.read_bytes()
        and b"site-packages" not in exported.read_bytes()
    )
    assert Analyzer(trained / "best.ckpt", "none").analyze(photo)["AU09"].between(0, 1).all()
    with pytest.raises(OccawareError, match="not for action units"):
        Analyzer("face_parts", "none")
