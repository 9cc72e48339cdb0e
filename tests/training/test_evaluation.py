import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from occaware import Analyzer
from occaware.core.alignment import CHIP_FACE, ChipGeometry
from occaware.core.landmarks import COLUMNS
from occaware.data.synthetic.anatomy import express, random_person, turn
from occaware.data.synthetic.portrait import Portrait
from occaware.media.opencv import cv2
from occaware.models.checkpoint import Checkpoint, save_checkpoint
from occaware.models.loading import NETWORKS
from occaware.models.network import Network, NetworkOutputs
from occaware.training import metrics
from tests.support import au_spec, mean_face_outputs, metrics_of


def turned_face(yaw):
    rng = np.random.default_rng(0)
    person = random_person(rng)
    return Portrait(person, rng, 208).paint(turn(express(person, {}), yaw, 0, 0), {})[0]


def test_evaluate_and_predict_agree_on_the_same_face(cli, trained, photo, tmp_path):
    pictures = {
        "plain": photo,
        "small": cv2.resize(photo, (88, 92), interpolation=cv2.INTER_AREA),
        "tiny": cv2.resize(photo, (63, 66), interpolation=cv2.INTER_AREA),
        "cut": photo[:114, 40:170],
        "turned": turned_face(0.9),
    }
    analyzer, rows = Analyzer(trained / "best.ckpt", "none"), []
    for name, picture in pictures.items():
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
        # Landmarks that make `evaluate` cut the very chip that `predict` reads.
        (located,) = analyzer._locator.find_in_each([picture])
        points = located.faces.read_at[0].to_image(CHIP_FACE)
        rows.append(
            {
                "image": f"{name}.png",
                "AU01": 0,
                "AU12": 1,
                **dict(zip(COLUMNS, points.T.ravel(), strict=True)),
            }
        )
    pd.DataFrame(rows).to_csv(tmp_path / "m.csv", index=False)
    data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}", "split=all", "occlusion.test=[none]"]
    assert cli("evaluate", f"ckpt={trained / 'best.ckpt'}", *data, f"run_dir={tmp_path / 'run'}") == 0

    evaluated = pd.read_csv(tmp_path / "run/predictions.csv").set_axis(list(pictures))
    predicted = analyzer.analyze([tmp_path / f"{name}.png" for name in pictures])
    columns = [au + suffix for au in ("AU01", "AU12") for suffix in ("", "_reliability", "_present")]
    assert np.allclose(evaluated[columns], predicted[columns].astype(float), atol=1e-3, equal_nan=True)
    reliability = evaluated["AU12_reliability"]
    assert reliability[["tiny", "cut", "turned"]].max() < 0.6 < reliability["plain"]
    assert reliability["tiny"] < reliability["small"] < reliability["plain"]


class Brightness(Network):
    """Another kind of network: it sees the mean face, and takes a chip's brightness for its intensities."""

    def forward(self, images):
        assert images.shape[1:] == (3, 128, 128)
        ones = torch.ones_like(images[:, 0, 0, :1])
        fixed = {name: torch.tensor(values) for name, values in mean_face_outputs().items()}
        return NetworkOutputs(
            landmarks=ones[..., None] * fixed["landmarks"],
            sigma=ones * fixed["sigma"],
            visibility_logits=9 * ones * fixed["visibility"],
            confidence_logit=9 * ones[:, 0],
            logits=ones * fixed["logits"],
            intensities=5 * images[:, :2].mean((2, 3)),
        )


def test_a_new_kind_of_network_has_its_intensities_evaluated_and_exported(
    cli, drawn_manifest, tmp_path, monkeypatch, capsys
):
    monkeypatch.setitem(NETWORKS, "fixed", lambda spec, pretrained: Brightness(spec))
    save_checkpoint(
        checkpoint := tmp_path / "m.ckpt", Checkpoint(au_spec("intensities", chip=ChipGeometry(128)), {})
    )
    table = pd.read_csv(drawn_manifest)[:30].copy()
    table = table.assign(image=f"{drawn_manifest.parent}/" + table["image"], AU12_intensity=np.arange(30) % 6)
    table.to_csv(tmp_path / "m.csv", index=False)
    data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}", "split=all", "occlusion.test=[none]"]
    assert cli("evaluate", f"ckpt={checkpoint}", *data, f"run_dir={tmp_path / 'run'}") == 0
    rows, scores = (
        pd.read_csv(tmp_path / "run/predictions.csv"),
        metrics_of(tmp_path / "run")["conditions"]["none"],
    )
    ours, coded = rows[["AU12_intensity"]].to_numpy(), rows[["AU12_intensity_label"]].to_numpy()
    assert (
        coded[:, 0].tolist() == table["AU12_intensity"].tolist() and scores["intensity_icc"]["AU01"] is None
    )
    assert scores["intensity_icc"]["mean"] == pytest.approx(metrics.icc(ours, coded)[0], abs=1e-4)
    assert scores["intensity_mae"]["AU12"] == pytest.approx(np.abs(ours - coded).mean(), abs=1e-4)
    assert "ICC(3,1)" in capsys.readouterr().out

    assert cli("export", checkpoint, "-o", tmp_path / "m.onnx") == 0
    (row,) = (
        Analyzer(tmp_path / "m.onnx", "none")
        .analyze(np.full((200, 200, 3), (51, 204, 0), np.uint8))
        .itertuples()
    )
    assert (row.AU01_intensity, row.AU12_intensity) == (1, 4)
