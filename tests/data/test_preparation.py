import shutil
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from occaware.core.alignment import Alignment
from occaware.core.errors import MediaError, OccawareError
from occaware.core.landmarks import COLUMNS, bounding_box
from occaware.data import aligning, leases
from occaware.data.aligning import row_images
from occaware.data.batches import Batches, fixed_plans
from occaware.data.manifest import read_manifest
from occaware.data.preparation import prepare
from occaware.data.settings import DataSettings
from occaware.data.sources import load_training_faces
from occaware.data.synthetic.sets import drawn_faces
from occaware.media.images import image_size, read_image
from tests.support import finish, start


@pytest.fixture
def copy(drawn_manifest, tmp_path):
    return shutil.copytree(drawn_manifest.parent, tmp_path / "faces") / "manifest.csv"


def prepared(path, detector="none"):
    manifest = read_manifest(path)
    return prepare(manifest, manifest.aus, detector)


def test_a_changed_image_is_prepared_again_and_a_changed_label_is_not(copy):
    first = prepared(copy)
    stamp, chip = first.shards[0].stat().st_mtime_ns, first.read(np.array([0]))["chip"]
    pd.read_csv(copy).assign(AU01=1).to_csv(copy, index=False)
    second = prepared(copy)
    assert second.shards[0].stat().st_mtime_ns == stamp and second.fingerprint() != first.fingerprint()
    Image.new("RGB", (208, 208)).save(copy.parent / first.table["image"][0])
    assert chip.any() and not prepared(copy).read(np.array([0]))["chip"].any()


def test_a_shard_is_deleted_only_when_no_job_reads_it(copy):
    running = prepared(copy)
    pd.read_csv(copy)[:50].to_csv(copy, index=False)
    assert finish("prepare", "data=manifest", f"data.path={copy}", "data.detector=none")[0] == 0
    assert running.read(np.array([99]))["chip"].any()
    # A process that has ended holds nothing.
    folder = running.shards[0].parent
    lock, _ = leases._held.pop(folder)
    lock.release()
    assert prepared(copy).shards == list(folder.glob("*.faces")) and len(list(folder.glob(".reader*"))) == 2


@pytest.mark.parametrize("suffix", [".json", ".sizes", ".faces"])
@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[[1]]", b'{"900": "x"}', b"null"])
def test_a_damaged_cache_entry_is_rebuilt(copy, suffix, damage):
    pd.read_csv(copy)[:3].to_csv(copy, index=False)
    path = prepared(copy).shards[0].with_suffix(suffix)
    whole = path.read_bytes()
    path.write_bytes(damage)
    assert len(prepared(copy).table) == 3 and path.read_bytes() == whole


def test_a_damaged_drawn_set_is_drawn_again(tmp_path, monkeypatch):
    monkeypatch.setenv("OCCAWARE_CACHE", str(tmp_path))
    whole = (path := drawn_faces(1)).read_bytes()
    for damaged in (whole[:-4], b"\xff"):
        path.write_bytes(damaged)
        assert drawn_faces(1).read_bytes() == whole
    (image := path.with_name("drawn_0000_3.jpg")).unlink()
    assert drawn_faces(1) == path and image.exists()


def test_other_shipped_weights_rebuild_only_the_shards_that_they_made(copy, monkeypatch):
    # If this fails, prepared faces of earlier releases are rebuilt, and their runs cannot resume.
    assert aligning.locator_weights("yunet") == []
    table, unmarked = pd.read_csv(copy)[:3], copy.with_name("unmarked.csv")
    table.to_csv(copy, index=False)
    table.drop(columns=COLUMNS).to_csv(unmarked, index=False)
    before = [prepared(path).fingerprint() for path in (copy, unmarked)]
    monkeypatch.setattr(aligning, "_UNNAMED_WEIGHTS", ())
    monkeypatch.setattr(aligning, "locator_weights", aligning.locator_weights.__wrapped__)
    assert prepared(copy).fingerprint() == before[0] and prepared(unmarked).fingerprint() != before[1]


def test_added_training_faces_hold_no_tested_person(faces):
    everyone = replace(faces, table=faces.table.assign(split="train"))
    table = faces.with_training_faces(everyone).table
    assert len(table) == 190 and table.groupby("subject")["split"].agg(set).tolist().count({"test"}) == 2


@pytest.mark.parametrize("given", ["68 points", "box", "nothing"])
def test_faces_are_aligned_from_whatever_the_row_has(copy, given):
    table = pd.read_csv(copy)[:10]
    truth = table[COLUMNS].to_numpy().reshape(-1, 2, 70).swapaxes(1, 2)
    table = table.drop(columns=["x_68", "x_69", "y_68", "y_69"] if given == "68 points" else COLUMNS)
    if given == "box":
        table[["box_x", "box_y", "box_width", "box_height"]] = bounding_box(truth)
    table.to_csv(copy, index=False)
    records = prepared(copy).read(np.arange(10))
    assert (
        np.linalg.norm(Alignment(records["pose"]).to_image(records["landmarks"]) - truth, axis=-1).mean() < 4
    )
    assert records["labelled"].sum() == (680 if given == "68 points" else 0)


def test_a_store_without_picture_sizes_gains_them_and_keeps_its_shards(copy):
    Image.open(first := copy.parent / "drawn_0000_0.jpg").crop((0, 0, 208, 190)).save(first)
    (shard,) = prepared(copy).shards
    stamp = shard.stat().st_mtime_ns
    shard.with_suffix(".sizes").unlink()
    assert prepared(copy).picture_sizes[:2].tolist() == [[208, 190], [208, 208]]
    assert shard.stat().st_mtime_ns == stamp


def test_an_earlier_releases_shard_of_a_picture_that_it_read_wrongly_is_rebuilt(copy, monkeypatch):
    pd.read_csv(copy)[:3].to_csv(copy, index=False)
    with monkeypatch.context() as patch:
        patch.setattr(aligning, "read_image", lambda path, **how: read_image(path, **how)[:, ::-1].copy())
        (shard,) = prepared(copy).shards
    wrong = shard.read_bytes()
    shard.with_suffix(".sizes").unlink()
    assert prepared(copy).shards[0].read_bytes() != wrong


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_sideways_picture_has_its_upright_size(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (30, 20)).save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert image_size(path) == read_image(path).shape[1::-1] == (20, 30)


def test_intensities_and_head_angles_reach_the_batch(copy):
    plain = prepared(copy)
    table = pd.read_csv(copy).copy().assign(AU02_intensity=2.5, head_yaw=-20, head_roll=15)
    table.to_csv(copy, index=False)
    (soft := copy.with_name("soft.csv")).write_text(f"image,au2 intensity\n{table['image'][1]},4\n")
    faces = load_training_faces(DataSettings("manifest", str(copy), "none", None, 1, 1, 1, 0, str(soft)))
    batch = Batches(faces, fixed_plans(np.arange(2), ["none"], 2, 0))[0]
    assert batch.intensities[:, :2].nan_to_num(9).tolist() == [[9, 2.5], [9, 4]]
    tilts = np.degrees(Alignment(batch.alignments.numpy()).angle)
    assert np.allclose(batch.head_pose, [(-20, np.nan, 15 - tilt) for tilt in tilts], equal_nan=True)
    assert faces.fingerprint() == plain.fingerprint()
    assert all(
        faces.fingerprint([name]) != plain.fingerprint([name]) for name in ("intensities", "head_pose")
    )


def test_it_stops_when_most_rows_are_skipped(copy):
    for image in sorted(copy.parent.glob("*.jpg"))[:60]:
        image.unlink()
    with pytest.raises(OccawareError, match="60 of 100 rows.*no such file.*skipped.csv"):
        prepared(copy)


def test_killed_and_concurrent_preparations_give_the_same_store(copy, tmp_path, monkeypatch):
    pd.concat([pd.read_csv(copy)] * 15).to_csv(copy, index=False)
    expected = [shard.read_bytes() for shard in prepared(copy).shards]
    monkeypatch.setenv("OCCAWARE_CACHE", str(tmp_path / "cache"))
    command = ["prepare", "data=manifest", f"data.path={copy}", "data.detector=none"]
    with start(*command) as killed:
        while killed.poll() is None and not list(tmp_path.glob("cache/prepared/*/shard-*.json")):
            time.sleep(0.005)
        killed.kill()
    with start(*command) as other:
        assert finish(*command)[0] == 0 and other.wait() == 0
    assert [shard.read_bytes() for shard in prepared(copy).shards] == expected
    assert not list(tmp_path.glob("cache/prepared/*/.partial*"))


@pytest.mark.parametrize("name", ["pages.tif", "animated.png"])
def test_a_frame_number_picks_the_page_where_there_are_several(tmp_path, name):
    first, *rest = (Image.new("RGB", (8, 8), (level,) * 3) for level in (10, 20, 30))
    first.save(tmp_path / name, save_all=True, append_images=rest)
    first.save(tmp_path / "one.png")
    rows = pd.DataFrame({"image": [name, name, "one.png", name], "frame": [2, None, 7, 3]})
    *images, missing = (image for _, image in row_images(tmp_path, rows))
    assert [image.max() for image in images] == [30, 10, 10] and isinstance(missing, MediaError)
