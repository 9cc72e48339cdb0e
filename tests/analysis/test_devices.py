import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from occaware import Analyzer, OccawareError
from occaware.analysis.chip_model import ChipModel
from occaware.analysis.runtime import onnxruntime
from tests.support import KNOWN_AUS, scene, write_video

CUDA = "CUDAExecutionProvider"
HAS_CUDA = CUDA in onnxruntime.get_available_providers()


def pretend_cuda(monkeypatch, starts):
    """Sessions that ask for CUDA run on the CPU. Returns the providers that each one asked for."""
    asked = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **more):
            asked.append(providers)
            super().__init__(path, options, providers[-1:], **more)

        def get_providers(self):
            return [CUDA] * starts + super().get_providers()

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    return asked


@pytest.mark.skipif(HAS_CUDA, reason="this ONNX Runtime has CUDA")
def test_cuda_without_its_extra_is_explained(cli, photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "a.png")
    error = cli("predict", tmp_path / "a.png", "-o", tmp_path / "o.csv", "--device", "cuda")
    assert "`cuda` extra" in error and "\n" not in error and not (tmp_path / "o.csv").exists()
    with pytest.raises(OccawareError, match="choose from cpu, cuda"):
        Analyzer(device="gpu")


def test_cuda_that_does_not_start_is_an_error_and_not_a_slow_run(monkeypatch):
    pretend_cuda(monkeypatch, starts=False)
    with pytest.raises(OccawareError, match="cannot start CUDA"):
        Analyzer(device="cuda")


def test_cuda_gets_every_model_and_large_batches(photo, tmp_path, monkeypatch):
    video = write_video(tmp_path / "v.mp4", [scene(photo, *range(0, 1200, 200), width=1280)] * 16, rate=30)
    expected = Analyzer().analyze(video)
    asked, sizes, run = pretend_cuda(monkeypatch, starts=True), [], ChipModel.run
    monkeypatch.setattr(ChipModel, "run", lambda model, chips: sizes.append(len(chips)) or run(model, chips))
    pd.testing.assert_frame_equal(Analyzer(device="cuda").analyze(video), expected, atol=0.11)
    assert [providers[0][0] for providers in asked] == [CUDA] * 2 and max(sizes) == 24


@pytest.mark.skipif(not (HAS_CUDA and torch.cuda.is_available()), reason="needs onnxruntime-gpu and a GPU")
def test_a_gpu_gives_what_the_cpu_does(photo):
    on_gpu, on_cpu = (Analyzer(device=device).analyze(scene(photo, 0, 400)) for device in ("cuda", "cpu"))
    assert len(on_gpu) == 2 and np.allclose(on_gpu[KNOWN_AUS], on_cpu[KNOWN_AUS], atol=0.01)
