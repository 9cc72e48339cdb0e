import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from occaware.analysis.yunet import FIVE_POINTS, YuNetNetwork
from occaware.core.alignment import Alignment
from occaware.core.errors import OccawareError
from occaware.data.batches import Batches, fixed_plans
from occaware.data.collage import make_collages
from occaware.data.occlusion.placement import Occluder
from occaware.data.scenes import SceneSettings, load_scenes
from occaware.media.opencv import cv2
from occaware.media.storage import WEIGHTS
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from occaware.models.yunet import read_original
from occaware.training.checkpointing import CheckpointCallback
from occaware.training.detection_loss import assign_cells, box_overlap, detection_loss
from tests.support import metrics_of, scene


@pytest.fixture(scope="module")
def shipped():
    return load_network(load_checkpoint("yunet"))


@pytest.fixture(scope="module")
def folders(tmp_path_factory, photo):
    root = tmp_path_factory.mktemp("scenes") / "é a=b"
    pictures = {
        "empty": [data.coffee(), data.rocket(), data.chelsea()],
        "peopled": [photo, scene(photo, 0, 400)],
    }
    for name, some in pictures.items():
        (root / name).mkdir(parents=True)
        for number, picture in enumerate(some):
            Image.fromarray(picture).save(root / name / f"{number}.jpg")
    return root


@pytest.fixture(scope="module")
def collages(faces, folders, shipped):
    def make(kind, peopled=None):
        scenes, _ = load_scenes(SceneSettings(str(folders / "empty"), peopled), shipped.find)
        batch = Batches(faces, fixed_plans(faces.rows("all")[:48], [kind], 48, 0))[0]
        return make_collages(batch, Occluder([kind], 3, 0), scenes)

    return make


def test_labels_lie_on_the_pasted_faces(collages, shipped):
    truth = collages("none")
    assert not truth.counted[1::2].any()
    cells = shipped(truth.images)
    overlap = (
        box_overlap(cells.boxes[:, None], truth.boxes[:, :, None]) * (cells.scores[:, None] > 0.4)
    ).amax(-1)
    assert truth.counted.sum() > 15 and overlap[truth.counted].median() > 0.7
    places = Alignment.fit(truth.points[truth.counted].numpy(), FIVE_POINTS)
    boxes = truth.boxes[truth.counted].numpy()
    assert ((places.centre > boxes[:, :2]) & (places.centre < boxes[:, 2:])).all()
    assert torch.equal(collages("none").images, truth.images)


def test_a_decoy_has_no_label_and_a_scenes_own_face_has_one(collages, folders):
    assert not collages("backdrop").boxes.any()
    truth = collages("backdrop", str(folders / "peopled"))
    assert truth.counted.any() and truth.points[truth.counted].isnan().all()


def test_a_face_that_does_not_count_is_neither_sought_nor_a_mistake(collages, shipped):
    truth = collages("mask")
    cells = shipped(truth.images)
    faces, mistaken = assign_cells(cells, truth)
    assert (faces >= 0).any(1).tolist() == truth.counted.any(1).tolist() and mistaken[1::2].all()
    uncounted = truth._replace(counted=torch.zeros_like(truth.counted))
    unlabelled = uncounted._replace(boxes=torch.zeros_like(truth.boxes))
    assert 0 < 2 * detection_loss(cells, uncounted) < detection_loss(cells, unlabelled)


def test_it_trains_resumes_and_exports(cli, folders, photo, tmp_path, monkeypatch):
    settings = ["experiment=detector", "data.people=20", "recipe.epochs=2", "recipe.batch_size=16"]
    settings += [
        "occlusion.variants=3",
        "occlusion.test=[mask]",
        "recipe.occluders=[none,hand]",
        "logger=none",
    ]
    settings += [f"scenes.{name}={folders / name}" for name in ("empty", "peopled")]
    save = CheckpointCallback.on_train_epoch_end

    def copy_the_first_epoch(callback, trainer, module):
        save(callback, trainer, module)
        if trainer.current_epoch == 0:
            shutil.copytree(tmp_path / "whole", tmp_path / "resumed")

    monkeypatch.setattr(CheckpointCallback, "on_train_epoch_end", copy_the_first_epoch)
    for name in ("whole", "resumed"):
        assert cli("train", *settings, f"run_dir={tmp_path / name}") == 0
    start, whole, resumed = (
        load_checkpoint(name).tensors
        for name in ("yunet", tmp_path / "whole/best.ckpt", tmp_path / "resumed/best.ckpt")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    changed = {name.rpartition(".")[0][:8] for name in whole if not torch.equal(whole[name], start[name])}
    assert "stages.2" in changed and "stages.1" not in changed
    assert metrics_of(tmp_path / "whole")["conditions"]["mask"]["found"] > 0.5

    assert cli("export", tmp_path / "whole/best.ckpt", "-o", tmp_path / "d.onnx") == 0
    assert len(YuNetNetwork(tmp_path / "d.onnx")(scene(photo, 0, 400), 0.6)) == 2
    assert "tested at the end of its training" in cli("evaluate", f"ckpt={tmp_path / 'whole/best.ckpt'}")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([], "needs scenes.empty"),
        (["scenes.empty=nowhere"], "two pictures or more"),
        (["scenes.empty=.", "model.blend=0"], "model.blend"),
        (["scenes.empty=.", "init_from=compact"], "where detector is needed"),
        (["scenes.empty=.", "init_from=yunet", "model.original=a.onnx"], "give one"),
    ],
)
def test_bad_settings_are_named(cli, settings, message):
    assert message in cli("train", "experiment=detector", *settings)


def test_another_file_is_not_taken_for_the_original(tmp_path):
    (tmp_path / "a.onnx").write_text("<html>")
    for path in (tmp_path / "a.onnx", WEIGHTS / "face_parts.onnx"):
        with pytest.raises(OccawareError, match="is not OpenCV's"):
            read_original(path)


def test_the_original_gives_what_opencv_does(real_data, photo):
    path, image = (
        real_data.parent / "models/face_detection_yunet_2023mar.onnx",
        scene(photo, 0, 400, width=630),
    )
    theirs = cv2.FaceDetectorYN.create(str(path), "", (630, 220), 0.5, 0.3)
    expected = theirs.detect(np.ascontiguousarray(image[..., ::-1]))[1]
    assert len(expected) == 2 and np.allclose(read_original(path).find(image, 0.5, [1]), expected, atol=0.01)
