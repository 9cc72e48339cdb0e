import numpy as np
import pandas as pd
import pytest
import torch
from omegaconf import OmegaConf

from occaware import Analyzer
from occaware.core.calibration import Calibration, Evidence
from occaware.models.checkpoint import load_checkpoint
from occaware.training.calibration import fit_calibration, trust_in
from tests.support import TINY, metrics_of

SMALL = [
    "recipe=finetune",
    "occlusion.variants=5",
    "recipe.occluders=[none]",
    "occlusion.test=[none]",
    "logger=none",
    "trainer.export=false",
]


def test_the_shipped_model_keeps_what_the_data_does_not_label(cli, drawn_manifest, photo, tmp_path, capsys):
    table = pd.read_csv(drawn_manifest).copy()
    table = table.assign(image=f"{drawn_manifest.parent}/" + table["image"], AU28=table["AU17"])
    table.drop(columns=table.filter(regex="AU(?!12|28)")).to_csv(tmp_path / "m.csv", index=False)
    data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}"]
    assert (
        cli("train", "init_from=compact", *SMALL, *data, "recipe.epochs=3", f"run_dir={tmp_path / 'a'}") == 0
    )
    assert "F1 before" in capsys.readouterr().out and "parent" in metrics_of(tmp_path / "a")
    assert OmegaConf.load(tmp_path / "a/config.yaml").model.network == "single_pass"
    parent, tuned = load_checkpoint("compact").spec, load_checkpoint(tmp_path / "a/last.ckpt").spec
    assert tuned.aus == tuple(sorted([*parent.aus, "AU28"])) and tuned.outputs == parent.outputs
    assert np.abs(tuned.calibration.thresholds[0, :12] - parent.calibration.thresholds[0, :12]).max() < 0.03

    old, new = (load_checkpoint(name).tensors for name in ("compact", tmp_path / "a/last.ckpt"))
    frozen = [name for name in old if name.startswith(("face_parts.", "view."))]
    assert len(frozen) > 200 and all(torch.equal(old[name].to(new[name]), new[name]) for name in frozen)
    before, after = (Analyzer(model, "none").analyze(photo) for model in (None, tmp_path / "a/last.ckpt"))
    assert np.allclose(after[list(parent.aus)], before[list(parent.aus)], atol=0.25)


def test_training_that_does_harm_leaves_the_parent_as_the_best_model(cli, tmp_path):
    harmful = ["recipe.learning_rate=1", "recipe.epochs=1", "data.people=40", "data.aus=[12,25]"]
    assert cli("train", "init_from=compact", *SMALL, *harmful, f"run_dir={tmp_path}") == 0
    figures = metrics_of(tmp_path)
    assert [epoch["epoch"] for epoch in figures["history"]] == [0, 1]
    assert figures["conditions"]["none"]["pr_auc"] == pytest.approx(figures["parent"]["none"]["pr_auc"])


@pytest.mark.parametrize("follow", [True, False])
def test_a_gated_model_keeps_its_aus_unless_told_otherwise(cli, trained, tmp_path, follow):
    start = [f"init_from={trained / 'best.ckpt'}", f"recipe.follow_parent={follow}", "data.aus=[9,12]"]
    assert cli("train", *TINY, *start, "recipe.epochs=1", "occlusion.test=[none]", f"run_dir={tmp_path}") == 0
    assert len(load_checkpoint(tmp_path / "best.ckpt").spec.aus) == (12 if follow else 2)


@pytest.mark.parametrize(("faces", "moved"), [(30, False), (5000, True)])
def test_a_calibration_holds_until_the_data_outweighs_it(faces, moved):
    labels = (np.arange(faces) % 10 == 0).astype(float)[:, None]
    logits, prior = (
        4 * labels - 6 + np.random.default_rng(0).normal(0, 1, labels.shape),
        Calibration.unfitted(True, 1),
    )
    fitted = fit_calibration(
        True, logits, Evidence(np.ones_like(logits), np.ones(faces)), labels, prior, trust_in(labels)
    )
    assert (abs(fitted.weights[0, -1]) > 1) == moved and (moved or abs(fitted.thresholds[0, 0] - 0.5) < 0.01)
