"""Training on a real GPU."""

import pandas as pd
import pytest
import torch

from occaware.training.module import FaceModule
from tests.support import DESIGNS, TINY

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
ON_CUDA = ["trainer.accelerator=cuda", "recipe.epochs=2", "recipe.batch_size=16"]
AU_JOBS = {name: settings for name, settings in DESIGNS.items() if name != "face_parts"} | {
    "compiled": [*TINY, "trainer.compile=true"],
    "float16": [*TINY, "trainer.precision=16-mixed"],
    "compact in float16": [*DESIGNS["compact"], "trainer.precision=16-mixed"],
}


@pytest.mark.parametrize("settings", AU_JOBS.values(), ids=AU_JOBS)
def test_its_figures_agree_with_an_evaluation_on_the_cpu(cli, tmp_path, settings):
    gpu, cpu = tmp_path / "gpu", tmp_path / "cpu"
    assert cli("train", *settings, *ON_CUDA, f"run_dir={gpu}") == 0
    assert cli("evaluate", f"ckpt={gpu / 'best.ckpt'}", "trainer.accelerator=cpu", f"run_dir={cpu}") == 0
    on_gpu, on_cpu = (pd.read_csv(run / "predictions.csv").filter(regex=r"^AU\d\d$") for run in (gpu, cpu))
    assert (on_gpu - on_cpu).abs().max(axis=None) < 0.02


@pytest.mark.parametrize("settings", DESIGNS.values(), ids=DESIGNS)
def test_a_step_never_waits_for_the_device(cli, tmp_path, monkeypatch, settings):
    step = FaceModule.training_step

    def watched(self, batch, index):
        torch.cuda.set_sync_debug_mode("error" if self.global_step else "default")
        try:
            return step(self, batch, index)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(FaceModule, "training_step", watched)
    assert cli("train", *settings, *ON_CUDA, f"run_dir={tmp_path}") == 0
