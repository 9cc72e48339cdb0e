import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from occaware import Analyzer, OccawareError
from occaware.media.images import read_image
from occaware.media.opencv import cv2
from occaware.media.video import is_video
from tests.support import KNOWN_AUS, finish, scene, write_video


def test_a_smiling_face(analyzer, photo):
    (row,) = analyzer.analyze(photo).itertuples()
    assert (row.success, row.AU12_present, row.AU43_present) == (1, 1, 0) and row.delight > row.confusion
    assert (row.AU09_present, row.AU20_present) == (0, 0) and row.AU12_intensity > 1
    assert row.box_x < row.x_36 < row.x_45 < row.box_x + row.box_width and abs(row.y_68 - 81) < 4


def test_a_covered_mouth_is_not_guessed(photo):
    covered = photo.copy()
    covered[102:165, 55:150] = (170, 200, 225)
    row = Analyzer(detector="none").analyze(covered).iloc[0]
    assert (
        row["mouth_visibility"] < 0.2
        and row[["AU12_present", "AU25_present", "boredom", "delight", "neutral"]].isna().all()
    )
    assert row[["AU01_present", "AU43_present"]].notna().all()


def test_small_faces_and_parts_past_the_edge_are_unreliable(photo):
    whole = Analyzer(detector="none")
    assert (
        whole.analyze(cv2.resize(photo, (44, 46), interpolation=cv2.INTER_AREA))
        .filter(like="_present")
        .isna()
        .all(axis=None)
    )
    row = whole.analyze(photo[:114, 40:170]).iloc[0]
    assert row["AU12_reliability"] < 0.2 and row["AU04_reliability"] > 0.6


def test_image_kinds_give_the_plain_result(analyzer, photo, tmp_path):
    image, exif = Image.fromarray(photo), Image.Exif()
    exif[0x0112] = 6
    image.convert("RGBA").save(tmp_path / "a é=1 (x).PNG")
    image.convert("CMYK").save(tmp_path / "cmyk.tif")
    image.rotate(90, expand=True).save(tmp_path / "phone.png", exif=exif)
    cv2.imwrite(str(tmp_path / "deep.png"), photo[..., ::-1].astype(np.uint16) * 257)
    assert np.allclose(analyzer.analyze(tmp_path)[KNOWN_AUS], analyzer.analyze(photo)[KNOWN_AUS], atol=1e-3)
    grey = np.asarray(image.convert("L"))
    for name, picture, plain in [
        ("g", Image.fromarray(grey), grey),
        ("g16", Image.fromarray(grey.astype(np.uint16) * 257), grey),
        ("p", image.quantize(), np.asarray(image.quantize().convert("RGB"))),
    ]:
        picture.save(tmp_path / f"{name}.png")
        assert np.allclose(
            analyzer.analyze(tmp_path / f"{name}.png")[KNOWN_AUS], analyzer.analyze(plain)[KNOWN_AUS]
        )


def test_values_do_not_depend_on_the_other_inputs_or_workers(analyzer, photo):
    inputs = [scene(photo, 0, 400), np.zeros_like(photo), photo] * 4
    together = Analyzer(detector="cascade", landmarks=True, workers=1).analyze(inputs)
    assert together["success"].tolist() == [1, 1, 0, 1] * 4 and together.iloc[2, 5:].isna().all()
    pd.testing.assert_frame_equal(together, analyzer.analyze(inputs), check_exact=True)
    alone = pd.concat(map(analyzer.analyze, inputs), ignore_index=True)
    assert np.allclose(together[KNOWN_AUS], alone[KNOWN_AUS], atol=1e-3, equal_nan=True)


def test_one_bad_file_among_many(cli, photo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("=cmd().png")
    (tmp_path / "broken.jpg").write_text("<html>")
    Image.new("1", (11_000, 10_000)).save("huge.png")
    assert (
        cli("predict", "broken.jpg", "huge.png", "=cmd().png", "-o", "out.csv", "--detector", "cascade") == 1
    )
    errors = capsys.readouterr().err
    assert "broken.jpg: is not an image" in errors and "past the limit" in errors and "incomplete" in errors
    assert pd.read_csv("out.csv")["input"].tolist() == ["'=cmd().png"]
    kept = (tmp_path / "out.csv").read_bytes()
    assert cli("predict", "broken.jpg", "-o", "out.csv", "--detector", "none") == 1
    assert (tmp_path / "out.csv").read_bytes() == kept


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "mp4", "mkv", "mov"])
def test_an_overlay_replaces_only_an_overlay(cli, photo, tmp_path, suffix):
    first, second, drawn = (tmp_path / f"{name}.{suffix}" for name in "abc")
    for path in (first, second):
        write_video(path, [photo] * 2) if is_video(path) else Image.fromarray(photo).save(path)
    start, before = (
        ["predict", "-o", tmp_path / "o.csv", "--detector", "none", "--overlay"],
        first.read_bytes(),
    )
    assert "not an overlay" in cli(*start, first, second) and first.read_bytes() == before
    assert cli(*start, drawn, first) == 0 and cli(*start, drawn, second) == 0
    assert "is an input" in cli(*start, drawn, drawn)


def test_formats_overlays_and_shards(cli, analyzer, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        Image.fromarray(photo).save(f"{name}.png")
    base = ["predict", ".", "--detector", "cascade"]
    assert cli(*base, "-o", "out.parquet", "--landmarks", "--overlay") == 0
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), analyzer.analyze("."))
    assert np.abs(np.asarray(Image.open("out_overlays/a.png.overlay.jpg"), int) - photo).max() > 100
    assert cli(*base, "-o", "of.csv", "--format", "openface", "--shard", "1/3") == 0
    row = pd.read_csv("of.csv").squeeze()
    assert (row["input"], row["frame"], row["AU12_c"]) == ("b.png", 1, 1) and row["AU45_c"] == 0
    assert cli(*base, "-o", "pf.csv", "--format", "py-feat") == 0
    assert list(pd.read_csv("pf.csv"))[3:6] == ["FaceRectHeight", "FaceScore", "Pitch"]


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8)]
)
def test_odd_arrays_are_refused(analyzer, array):
    with pytest.raises(OccawareError, match="uint8"):
        analyzer.analyze(array)


def test_prediction_imports_no_training_library_and_no_pandas(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "a.png")
    code = "import sys, contextlib, occaware.cli.main\n"
    code += "with contextlib.suppress(SystemExit): occaware.cli.main.main()\n"
    code += "print({'torch', 'pytorch_lightning', 'hydra', 'wandb', 'pandas'} & set(sys.modules))"
    command = [sys.executable, "-c", code, "predict", tmp_path / "a.png", "-o", tmp_path / "o.csv"]
    assert subprocess.check_output(command, text=True).endswith("o.csv\nset()\n")


def test_prediction_starts_no_telemetry(photo, tmp_path):
    """ONNX Runtime's would store a device id in the home folder."""
    Image.fromarray(photo).save(tmp_path / "a.png")
    (home := tmp_path / "home").mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_")) and k != "CI"}
    arguments = ["predict", "a.png", "-o", "o.csv", "--detector", "none"]
    assert finish(*arguments, cwd=tmp_path, env=environment | {"HOME": str(home)})[0] == 0
    assert not list(home.iterdir())


def test_a_jpeg_is_read_alike_by_both_decoders_and_refused_when_cut_short(photo, tmp_path):
    Image.fromarray(photo).save(path := tmp_path / "a.jpg")
    with Image.open(path) as file:
        assert np.abs(read_image(path).astype(int) - np.asarray(file)).max() <= 1
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(OccawareError, match="truncated"):
        read_image(path)


def test_close_ups_and_24_megapixels_give_the_plain_result(real_data):
    analyzer, differences = Analyzer(), []
    for path in sorted(real_data.glob("london/*smiling.jpg"))[:7]:
        image = np.asarray(Image.open(path))
        huge = cv2.resize(np.pad(image, ((0, 0), (135, 135), (0, 0)), "edge"), (6000, 4000))
        table = analyzer.analyze([image, huge, cv2.resize(image[170:420, 160:380], None, fx=5, fy=5)])
        assert table["success"].tolist() == [1, 1, 1]
        differences.append((table[KNOWN_AUS] - table[KNOWN_AUS].iloc[0]).abs().max(axis=None))
    assert np.median(differences) < 0.07  # a probability near 0.5 can move further


def test_au12_tells_the_london_smiles(real_data):
    table = Analyzer().analyze(real_data / "london")
    assert len(table) == 102 and roc_auc_score(table["input"].str.contains("smiling"), table["AU12"]) > 0.92
