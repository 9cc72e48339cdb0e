import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from occaware.core.errors import OccawareError
from occaware.core.facs import DEFAULT_AUS
from occaware.data.preparation import prepare
from occaware.data.readers.bp4d import read_bp4d
from occaware.data.readers.ckplus import read_ckplus, read_ckplus_clips
from occaware.data.readers.disfa import read_disfa, read_disfa_plus
from occaware.data.readers.emotionet import read_emotionet
from occaware.data.readers.landmark_sets import read_300w, read_face_synthetics
from tests.support import TINY, metrics_of, write_video

HOST = "http://mirror.example/N_0000000009"


def put(root, name, text=""):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)
    return root / name


def emotionet_line(name, labels, original=None):
    values = [str(labels.get(number, 999)) for number in range(1, 61)]
    return "\t".join([f"{HOST}/{name}", original or f"http://original.example/{name}", *values])


@given(st.lists(st.dictionaries(st.integers(1, 60), st.sampled_from([0, 1, 999])), min_size=1, max_size=12))
def test_emotionet_lists_keep_every_label(tmp_path_factory, rows):
    root = tmp_path_factory.mktemp("emotionet")
    put(
        root,
        "dataFile_1000.txt",
        "\r\n".join([*(emotionet_line(f"{i}.jpg", r) for i, r in enumerate(rows)), "half a\tline"]),
    )
    manifest = read_emotionet(root, list(DEFAULT_AUS))
    expected = np.array([[row.get(int(au[2:]), 999) for au in DEFAULT_AUS] for row in rows], float)
    assert np.array_equal(manifest.table[list(DEFAULT_AUS)].fillna(999), expected)
    assert manifest.unreadable == ((f"dataFile_1000.txt:{len(rows) + 1}", "malformed line"),)


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_emotionet_trains_on_the_lists_and_tests_on_the_workbook(tmp_path, suffix):
    lines = [
        emotionet_line("m.jpg", {1: 1}),
        emotionet_line("c0.jpg", {}),
        emotionet_line("x.jpg", {}, "http://o/1"),
    ]
    put(tmp_path, "lists/dataFile_1001.txt", "\n".join(lines))
    put(tmp_path, "N_0000000009/m.jpg"), put(tmp_path, "c0.jpg")
    sheet = pd.DataFrame(
        {
            "URL": [f"{HOST}/c{i}.jpg'" for i in range(2)],
            "URL orig": ["http://o/0'", "http://o/1'"],
            "'AU 1'": [999, 1],
            "'AU 12'": 0,
        }
    )
    getattr(sheet, "to_excel" if suffix == "xlsx" else "to_csv")(
        tmp_path / f"EmotioNet_FACS_aws_2020_24600.{suffix}", index=False
    )
    table = read_emotionet(tmp_path, ["AU01", "AU12"]).table.set_index("image")
    assert list(table.index) == ["N_0000000009/m.jpg", "c0.jpg", "c1.jpg"]
    assert table["split"].iloc[0] == "train" and set(table["split"][1:]) == {"val", "test"}
    assert table["AU01"].fillna(9).tolist() == [1, 9, 1]


def test_training_from_an_emotionet_download(cli, real_data, tmp_path, capsys):
    rows, lines = pd.read_csv(real_data / "faces/manifest.csv", nrows=80), []
    (tmp_path / "N_0000000009").mkdir()
    for i, row in rows.iterrows():
        path = tmp_path / f"N_0000000009/N_0000000009_{i:05d}.jpg"
        lines.append(
            emotionet_line(path.name, {int(au[2:]): int(row[au]) for au in DEFAULT_AUS if row[au] in (0, 1)})
        )
        Image.fromarray(
            np.pad(Image.open(real_data / "faces" / row["image"]), ((70, 90), (120, 60), (0, 0)), "edge")
        ).save(path)
        damage = {
            0: path.unlink,
            1: lambda p=path: p.write_bytes(p.read_bytes()[:2000]),
            2: lambda p=path: p.write_text("<html>404"),
        }
        damage.get(i, lambda: None)()
    put(tmp_path, "dataFile_1000.txt", "\n".join(lines))
    assert cli("train", *TINY, "data=emotionet", f"data.path={tmp_path}", f"run_dir={tmp_path / 'run'}") == 0
    skipped = pd.read_csv(capsys.readouterr().out.partition("All are listed in ")[2].splitlines()[0])
    assert (
        skipped["reason"].str[:14].tolist()[:3] == ["no such file", "cannot be read", "is not an imag"]
        and len(skipped) < 12
    )
    f1 = metrics_of(tmp_path / "run")["conditions"]["none"]["f1"]
    assert f1["AU09"] is None and f1["AU25"] is not None


def test_disfa(tmp_path, photo):
    for subject, video in {
        "SN001": "Videos_LeftCamera/LeftVideoSN001_comp.avi",
        "SN003": "Video_RightCamera/RightVideoSN003_Comp.avi",
    }.items():
        write_video(put(tmp_path, video), [photo] * 4, codec="mpeg4")
        put(tmp_path, f"ActionUnit_Labels/{subject}/{subject}_au12.txt", "1,0\n2,1\n3,2\n4,5\n5,0\n")
    manifest = read_disfa(tmp_path, fold=1, stride=1)
    table = manifest.table
    assert table["AU12"].tolist()[:5] == [0, 0, 1, 1, 0] and table["frame"].tolist()[:5] == [0, 1, 2, 3, 4]
    assert table["AU12_intensity"].tolist()[:5] == [0, 1, 2, 5, 0]
    assert table.groupby("subject")["split"].first().to_dict() == {"SN001": "train", "SN003": "test"}
    assert read_disfa(tmp_path, 3, 2).table.query("split == 'test'")["frame"].tolist() == [0, 2, 4]
    faces = prepare(manifest, ["AU12"], "cascade")
    assert len(faces.table) == 8 and set(faces.skipped["reason"]) == {"ends before this frame"}
    with pytest.raises(OccawareError, match="fold 2"):
        read_disfa(tmp_path, 2, 1)


def test_disfa_plus_with_a_doubled_subject_folder(tmp_path):
    for folder in ("SN001/SN001", "SN004"):
        put(tmp_path, f"Images/{folder}/A1_AU1_TrailNo_1/000.jpg")
        put(tmp_path, f"Labels/{folder}/A1_AU1_TrailNo_1/AU4.txt", "000.jpg     3\n001.jpg 1\n")
    table = read_disfa_plus(tmp_path, 1, 1).table
    assert table["image"][0] == "Images/SN001/SN001/A1_AU1_TrailNo_1/000.jpg"
    assert table["AU04_intensity"].tolist() == [3, 1, 3, 1]
    assert table["AU04"].tolist() == [1, 0, 1, 0] and table["split"].tolist() == ["train"] * 2 + ["test"] * 2


def test_bp4d_and_bp4d_plus(tmp_path):
    put(tmp_path, "AUCoding/AU_OCC/F001_T1.csv", "0,1,2,3\n2440,1,9,9\n2441,0,1,9\n")
    put(tmp_path, "AUCoding/AU_OCC/M003_T1.csv", "1,1,2,12\n7,0,1,1\n")
    put(tmp_path, "frames/F001/T1/2440.jpg"), put(tmp_path, "frames/M003/T1/0007.jpg")
    manifest = read_bp4d(tmp_path, 1, 1)
    assert manifest.aus == ["AU01", "AU02", "AU12"]
    assert manifest.table[manifest.aus].fillna(9).to_numpy().tolist() == [[1, 9, 9], [0, 1, 9], [0, 1, 1]]
    assert manifest.table[["image", "split"]].iloc[2].tolist() == ["frames/M003/T1/0007.jpg", "test"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('Coded in 2014\n\n"0";"1";"2"\n"2440";"1";"0"\n', None),
        ("sep=,\n0,1,2\n2440,1.0,0\n", None),
        ("0;1;2\n2.440;1;0\n", "2.44 is not a whole number"),
        ("0,1,2\n2440,nan,0\n", "one is '2440 nan 0'"),
        ("0,1,2\n2440,,0\n", "needs 3 numbers"),
        ("", "has no labels"),
    ],
)
def test_label_files_saved_again(tmp_path, text, error):
    for subject in ("F001", "M003"):
        put(tmp_path, f"{subject}_T1.csv", text), put(tmp_path, f"{subject}/T1/2440.jpg")
    if error:
        with pytest.raises(OccawareError, match=error):
            read_bp4d(tmp_path, 1, 1)
    else:
        assert read_bp4d(tmp_path, 1, 1).table.iloc[0, :3].tolist() == [1, 0, "F001/T1/2440.jpg"]


def test_a_three_fold_sweep_ends_with_the_table_that_papers_print(cli, drawn_manifest, tmp_path, capsys):
    drawn = pd.read_csv(drawn_manifest)
    for i, subject in enumerate(["F001", "F002", "F003", "F005", "F004", "F006"]):
        rows = drawn[8 * i : 8 * i + 8]
        put(
            tmp_path,
            f"AU_OCC/{subject}_T1.csv",
            "0,1,12\n" + "".join(f"{n},{n % 2},{n // 4}\n" for n in range(8)),
        )
        for n, name in enumerate(rows["image"]):
            shutil.copy(drawn_manifest.parent / name, put(tmp_path, f"{subject}/T1/{n}.jpg"))
    arguments = [
        "data=bp4d",
        f"data.path={tmp_path}",
        "data.detector=none",
        "data.aus=[1,12]",
        "occlusion.test=[none]",
    ]
    assert (
        cli(
            "train",
            "-m",
            *TINY,
            *arguments,
            "recipe.epochs=1",
            "data.fold=1,2,3",
            f"run_dir={tmp_path / 'sweep'}",
        )
        == 0
    )
    folds = [
        metrics_of(path.parent)["conditions"]["none"]["f1"]["AU12"]
        for path in tmp_path.glob("sweep/*/metrics.json")
    ]
    table = capsys.readouterr().out.partition("averaged over seeds and folds")[2]
    assert len(folds) == 3 and table.split()[5] == f"{np.mean(folds):.3f}"


def test_ckplus(tmp_path):
    points = "".join(f"   {200 + i:.7e}   {100 + 2 * i:.7e}\n" for i in range(68))
    for clip, emotion in (("001", "   5.0000000e+00\n"), ("002", None), ("003", "   2.0000000e+00\n")):
        for frame in (1, 2, 11):
            stem = f"S999/{clip}/S999_{clip}_{frame:08d}"
            put(tmp_path, f"extended-cohn-kanade-images/cohn-kanade-images/{stem}.png")
            put(tmp_path, f"Landmarks/{stem}_landmarks.txt", points)
        put(
            tmp_path,
            f"FACS_labels/FACS/{stem}_facs.txt",
            "   1.2000000e+01   0.0000000e+00\n   6.0000000e+00   3.0000000e+00\n",
        )
        put(
            tmp_path,
            f"Emotion_labels/Emotion/{stem}_emotion.txt" if emotion else f"Emotion/S999/{clip}/.DS_Store",
            emotion or "",
        )
    row = read_ckplus(tmp_path).table.iloc[0]
    assert row[["AU12", "AU06", "AU01", "x_67", "y_67", "subject"]].tolist() == [1, 1, 0, 267, 234, "S999"]
    assert row[["AU06_intensity", "AU01_intensity"]].tolist() == [3, 0] and np.isnan(row["AU12_intensity"])
    (clip,) = read_ckplus_clips(tmp_path)
    assert (clip.expression, [f.stem[-2:] for f in clip.files]) == ("happiness", ["01", "02", "11"])


def test_landmark_sets(tmp_path):
    (
        put(tmp_path, "a/image_1.pts", "version: 1\nn_points:  68\n{\n" + "11.5 21\n" * 68 + "}\n"),
        put(tmp_path, "a/image_1.PNG"),
    )
    assert read_300w(tmp_path).table.iloc[0][["image", "x_0", "y_67"]].tolist() == ["a/image_1.PNG", 10.5, 20]
    put(tmp_path, "000123_ldmks.txt", "".join(f"{i} 0\n" for i in range(70))), put(tmp_path, "000123.png")
    classes = {"skin": 1, "hair": 13, "beard": 14, "glasses": 16, "facewear": 18, "ignore": 255}
    Image.fromarray(np.array([[*classes.values()] + [1] * 64], np.uint8)).save(tmp_path / "000123_seg.png")
    row = read_face_synthetics(tmp_path).table.fillna(9).iloc[0]
    assert row[["image", "x_69"]].tolist() == ["000123.png", 69]
    assert [row[f"visible_{i}"] for i in range(6)] == [1, 0, 1, 0, 0, 9]


def test_a_mirror_image_of_300w_is_the_same_person(tmp_path):
    for name in ("afw/815038_1", "afw/815038_2", "lfpw/image_0001", "lfpw/image_0002"):
        put(tmp_path, f"{name}.pts", "1 2\n" * 68), put(tmp_path, f"{name}_mirror.pts", "1 2\n" * 68)
    people = read_300w(tmp_path).table["subject"].value_counts().to_dict()
    assert people == {"afw/815038": 4, "lfpw/image_0001": 2, "lfpw/image_0002": 2}


def test_each_fold_of_disfa_plus_tests_three_of_its_nine_people(tmp_path):
    for number in (1, 3, 4, 7, 9, 10, 13, 25, 27):
        put(tmp_path, f"Images/SN{number:03d}/A/000.jpg")
        put(tmp_path, f"Labels/SN{number:03d}/A/AU4.txt", "000.jpg 3\n")
    tested = [
        set(read_disfa_plus(tmp_path, f, 1).table.query("split == 'test'")["subject"]) for f in (1, 2, 3)
    ]
    assert [len(people) for people in tested] == [3, 3, 3] and len(set.union(*tested)) == 9


@pytest.mark.parametrize(
    ("heading", "images", "expected"),
    [(1, range(6), [2, 3]), (1, [2, 3], [2, 3]), (1, range(1, 7), [3, 4]), (0, range(6), [3, 4])],
    ids=["BP4D+", "only its labelled images", "numbered again from 1", "BP4D"],
)
def test_labels_of_bp4d_plus_count_from_1_and_its_images_from_0(tmp_path, heading, images, expected):
    for subject in ("F001", "M003"):
        put(tmp_path, f"{subject}_T1.csv", f"{heading},1\n3,0\n4,1\n")
        for number in images:
            put(tmp_path, f"{subject}/T1/{number:04d}.jpg")
    assert read_bp4d(tmp_path, 1, 1).table["image"].tolist()[:2] == [f"F001/T1/{n:04d}.jpg" for n in expected]
