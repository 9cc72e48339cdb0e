import socket

import numpy as np
import pytest
from skimage import data

from occaware import Analyzer, OccawareError
from occaware.analysis.detection import create_detector
from occaware.analysis.yunet import YuNetNetwork
from occaware.media.opencv import cv2
from occaware.media.storage import WEIGHTS
from occaware.models.checkpoint import load_checkpoint
from occaware.models.loading import load_network
from tests.support import scene


@pytest.fixture(scope="module")
def default():
    return Analyzer()


def test_the_default_needs_no_network_and_no_cache(photo, tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    (tmp_path / "file").touch()
    monkeypatch.setenv("OCCAWARE_CACHE", str(tmp_path / "file/impossible"))
    assert Analyzer().analyze(scene(photo, 0, 400))["face_id"].tolist() == [0, 1]


@pytest.mark.parametrize("width", [630, 256])
def test_the_shipped_detector_agrees_with_its_export(photo, width):
    image = scene(photo, 20, width=630)[:, :width]
    expected = load_network(load_checkpoint("yunet")).find(image, 0.5, [1])
    assert len(expected) and np.allclose(
        YuNetNetwork(WEIGHTS / "yunet.onnx")(image, 0.5), expected, atol=0.01
    )


@pytest.mark.parametrize("zoom", [0.3, 1, 12])
@pytest.mark.parametrize("colour", [None, (170, 200, 225), (20, 20, 25)])
def test_bare_and_masked_faces_are_found_at_any_size(default, photo, zoom, colour):
    picture = photo.copy()
    if colour:
        cv2.ellipse(picture, (103, 128), (43, 32), 0, 0, 360, colour, -1)
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    (row,) = default.analyze(picture).itertuples()
    assert abs((row.box_x + row.box_width / 2) / zoom - 103) < 12 and 70 < row.box_width / zoom < 115


def test_a_tight_crop_is_found(default, photo):
    assert default.analyze(cv2.resize(photo[55:150, 62:146], None, fx=2.5, fy=2.5))["success"].tolist() == [1]


def test_pictures_without_people_give_no_face(default):
    pictures = [data.coffee(), data.rocket(), data.chelsea(), data.brick(), np.zeros((1, 1, 3), np.uint8)]
    assert default.analyze(pictures)["success"].tolist() == [0] * len(pictures)


def test_a_very_thin_picture_gives_no_face():
    assert not len(create_detector("yunet")(np.zeros((2, 5000, 3), np.uint8)))


def test_a_detector_is_no_au_model():
    with pytest.raises(OccawareError, match="holds a model for detector"):
        Analyzer("yunet")
