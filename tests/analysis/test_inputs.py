"""What `predict` and `analyze` take, and what they say of it."""

import multiprocessing
import os
import pickle
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from occaware import Analyzer, OccawareError
from occaware.media.opencv import cv2
from occaware.media.video import read_video
from tests.media.recordings import record
from tests.support import KNOWN_AUS, finish, scene, write_video


@pytest.fixture(scope="module")
def default():
    return Analyzer()


def test_arrays_and_images_are_told_apart(analyzer, photo):
    table = analyzer.analyze([photo, Image.fromarray(photo), photo])
    assert table["input"].tolist() == ["array[0]", "image[1]", "array[2]"] and table["AU12"].std() < 1e-3
    assert analyzer.analyze(np.stack([photo] * 2))["input"].tolist() == ["array[0]", "array[1]"]
    assert analyzer.analyze(Image.fromarray(photo))["input"].tolist() == ["image"]
    with pytest.raises(OccawareError, match="not int"):
        analyzer.analyze([photo, 3])
    with pytest.raises(OccawareError, match="no input"):
        analyzer.analyze(iter([]))


@pytest.mark.parametrize("frame_rate", [None, 2])
def test_a_generator_may_reuse_its_buffer(default, photo, frame_rate):
    def camera(buffer):
        for left in (0, 10, 20, 30):
            buffer[:] = scene(photo, left)
            yield buffer

    table = default.analyze(camera(scene(photo)), frame_rate=frame_rate)
    assert np.allclose(np.diff(table["box_x"]), 10, atol=3)
    assert table["timestamp"].tolist() == ([0, 0.5, 1, 1.5] if frame_rate else [0] * 4)


def test_a_generators_images_are_not_all_held(photo):
    alive, most = weakref.WeakValueDictionary(), []

    class Counted(np.ndarray):
        def copy(self):
            alive[len(most)] = copied = np.array(self)
            most.append(len(alive))
            return copied

    large = photo.repeat(5, 0).repeat(5, 1)  # nine fill a batch
    table = Analyzer(detector="none", workers=1).analyze(large.view(Counted) for _ in range(50))
    assert len(table) == len(most) == 50 and max(most) < 25


def test_a_folder_of_frames_is_the_video(cli, analyzer, photo, tmp_path):
    path = write_video(tmp_path / "v.mp4", [scene(photo, 3 * i) for i in range(12)])
    (tmp_path / "frames").mkdir()
    for frame in read_video(path):
        Image.fromarray(frame.image).save(tmp_path / f"frames/f{frame.number + 1}.bmp")
    table = analyzer.analyze(tmp_path / "frames", frame_rate=10)
    pd.testing.assert_frame_equal(table.iloc[:, 1:], analyzer.analyze(path).iloc[:, 1:])
    (tmp_path / "frames/f3.bmp").write_text("")
    assert cli("predict", tmp_path / "frames", "--frame-rate", 10, "--overlay", "-o", tmp_path / "o.csv") == 1
    assert pd.read_csv(tmp_path / "o.csv")["frame"].tolist() == [0, 1, *range(3, 12)]
    assert len(list(read_video(tmp_path / "o_overlays/frames.overlay.mp4"))) == 11


def test_a_folder_is_read_by_content_and_the_rest_is_named(cli, photo, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, others = Image.fromarray(photo), [Image.fromarray(photo[:, ::-1])] * 2
    image.save("a.photo", "JPEG")
    image.save("b.tif", save_all=True, append_images=others)
    image.save("c.webp", save_all=True, append_images=others[:1], duration=200)
    record(tmp_path / "d.take1", [photo] * 2, container_format="matroska")
    for name in ("notes.txt", "raw.cr3", ".e.jpg"):
        (tmp_path / name).write_text("words\n" * 100)
    for _ in range(2):
        assert cli("predict", ".", "-o", "o.csv", "--overlay", tmp_path.parent / "drawn") == 0
        said = capsys.readouterr().err
        assert "Left out 3 files" in said and all(name in said for name in ("notes.txt", "raw.cr3", ".e.jpg"))
    table = pd.read_csv("o.csv")
    assert table["frame"].tolist() == [0, 0, 1, 2, 0, 1, 0, 1] and table["success"].all()
    assert table["timestamp"].tolist() == [0, 0, 0, 0, 0, 0.2, 0, 0.04]
    assert len(list((tmp_path.parent / "drawn").iterdir())) == 6


def test_a_transparent_mouth_is_hidden(default, photo):
    rgba = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    rgba[112:, :, 3] = 0
    row = default.analyze(rgba).iloc[0]
    assert row["mouth_visibility"] < 0.2 and np.isnan(row["AU12_present"]) and row["AU01_present"] >= 0


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_recording_gets_no_answers_and_the_remedy(default, photo, tmp_path, degrees):
    turned = np.rot90(photo, degrees // 90)
    for source in (turned, write_video(tmp_path / "v.mp4", [turned] * 15)):
        with pytest.warns(UserWarning, match=f"(upside down|on its side).*rotate={degrees}"):
            assert default.analyze(source).filter(like="_present").isna().all(axis=None)
        upright = default.analyze(source, rotate=degrees).iloc[0]
        assert np.allclose(upright[KNOWN_AUS].tolist(), default.analyze(photo)[KNOWN_AUS], atol=0.2)


def test_real_faces_upside_down_hardly_ever_get_answers(default, real_data):
    paths = sorted(real_data.glob("london/*.jpg"))[::4]
    with pytest.warns(UserWarning, match="upside down"):
        table = default.analyze(np.asarray(Image.open(path))[::-1, ::-1] for path in paths)
    assert table.filter(like="_present").notna().any(axis=1).sum() <= 1


def test_column_types_do_not_depend_on_the_faces(analyzer, photo):
    face, nobody, both = (
        analyzer.analyze(some).dtypes for some in ([photo], [0 * photo], [photo, 0 * photo])
    )
    assert face.equals(nobody) and face.equals(both)


def test_an_analyzer_can_be_pickled(analyzer, photo):
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(analyzer)).analyze(photo), analyzer.analyze(photo)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # Python's, for any process with threads
def test_an_analyzer_works_after_a_fork(default, photo, tmp_path):
    path = write_video(tmp_path / "v.mp4", [cv2.resize(scene(photo, 0, 400), None, fx=2, fy=2)] * 6)
    expected = default.analyze(path)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: pd.testing.assert_frame_equal(default.analyze(path), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_the_closing_message(cli, photo, tmp_path, capsys):
    small = cv2.resize(photo, (30, 31), interpolation=cv2.INTER_AREA)
    for name, picture in zip("abc", [photo, photo, small], strict=True):
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    assert cli("predict", tmp_path, "-o", tmp_path / "o.csv", "--detector", "none") == 0
    said = capsys.readouterr()
    assert (
        said.out.startswith("2 of 3 faces got answers") and "too small (1 of 1)" in said.out and not said.err
    )


def test_a_console_that_is_not_utf8(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "a.png")
    arguments = ["predict", "a.png", "-o", "é \u2013 1.csv", "--detector", "none"]
    code, said = finish(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert code == 0 and said.endswith("\\xe9 - 1.csv\n")
