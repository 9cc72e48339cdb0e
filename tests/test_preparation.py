import shutil
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from occaware.data.manifest import read_manifest
from occaware.data.preparation import prepare
from occaware.errors import OccawareError
from occaware.faces.chips import to_image
from occaware.faces.landmarks import COLUMNS, bounding_box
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
    assert not first.shards[0].exists()


@pytest.mark.parametrize("given", ["68 points", "box", "nothing"])
def test_faces_are_aligned_from_whatever_the_row_has(copy, given):
    table = pd.read_csv(copy)[:10]
    truth = table[COLUMNS].to_numpy().reshape(-1, 2, 70).swapaxes(1, 2)
    table = table.drop(columns=["x_68", "x_69", "y_68", "y_69"] if given == "68 points" else COLUMNS)
    if given == "box":
        table[["box_x", "box_y", "box_width", "box_height"]] = bounding_box(truth)
    table.to_csv(copy, index=False)
    records = prepared(copy).read(np.arange(10))
    assert np.linalg.norm(to_image(records["pose"], records["landmarks"]) - truth, axis=-1).mean() < 4
    assert records["labelled"].sum() == (680 if given == "68 points" else 0)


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
