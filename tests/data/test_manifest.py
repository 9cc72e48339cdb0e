import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from occaware.core.errors import OccawareError
from occaware.data.manifest import Manifest, read_manifest
from occaware.data.splits import assign_splits
from occaware.media.formulas import as_text, from_text

CLEAN = "image,subject,split,AU01,AU12\nimg/a.jpg,007,train,1,\nimg/b é.jpg,NA,val,0,1\nimg/c.jpg,3,test,,0\n"
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "au spellings": CLEAN.replace("AU01", "au1").replace("AU12", "AU 12").replace("image", " Image "),
    "floats": CLEAN.replace(",1,", ",1.0,").replace(",0\n", ",0.0\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(";1;", ";1,0;"),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "title": "Labels, spring term\n\n" + CLEAN,
    "backslashes": CLEAN.replace("img/", ".\\img\\"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


def read(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    manifest = read_manifest(tmp_path / "m.csv")
    return manifest.table.assign(split=assign_splits(manifest)).reset_index(drop=True)


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(tmp_path, variant):
    pd.testing.assert_frame_equal(read(tmp_path, VARIANTS[variant]), read(tmp_path, CLEAN))


def test_a_workbook_gives_the_same(tmp_path):
    clean = read(tmp_path, CLEAN)
    assert clean["subject"].tolist() == ["007", "NA", "3"] and np.isnan(clean["AU12"][0])
    clean.to_excel(tmp_path / "m.xlsx", index=False, startrow=2)
    pd.testing.assert_frame_equal(read_manifest(tmp_path / "m.xlsx").table.reset_index(drop=True), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("val,0", "val,3"), "line 3: AU01 is 3.*intensities"),
        ("image,AU01,AU01_intensity\na.jpg,1,5.5\n", "line 2: AU01_intensity is 5.5, where 0 to 5"),
        ("image,AU01,AU01_intensity\na.jpg,1,C\n", "line 2: AU01_intensity is 'C'"),
        ("image,AU01_intensity\na.jpg,3\n", "no column AU01"),
        ("image,head_yaw\na.jpg,999\n", "line 2: head_yaw is 999"),
        (CLEAN.replace("val,0", "val,maybe"), "line 3: AU01 is 'maybe'"),
        (CLEAN.replace(",NA,", ",007,"), "subject 007 is in both train and val"),
        (CLEAN.replace("img/c", "img/../img/a"), "image img/a.jpg is in both train and test"),
        (CLEAN.replace("val", "holdout"), "line 3: split is 'holdout'"),
        (CLEAN.replace("AU12", "au1"), "two columns named AU01"),
        (CLEAN.replace("image", "file"), "column named image"),
        (CLEAN.replace("AU12", "box_x"), "not box_y"),
        (CLEAN + "a,b,test,0,0,1,1\n", "broken table"),
        ("image,AU01\n", "no rows"),
        ("image;frame\na.mp4;1,200\n", "line 2: frame is '1,200'.*thousands"),
        ("image;AU01;frame\na.mp4;1,0;1.200\n", "decimal mark"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(OccawareError, match=message):
        read(tmp_path, text)


@given(
    st.lists(st.integers(0, 60), min_size=3, max_size=200).filter(lambda s: len(set(s)) >= 3), st.randoms()
)
def test_splits_share_nobody_and_ignore_row_order(subjects, random):
    table = pd.DataFrame({"image": [f"{i}.jpg" for i in range(len(subjects))], "subject": map(str, subjects)})
    split = assign_splits(Manifest(table, None, None))
    assert set(split) == {"train", "val", "test"} and split.groupby(table["subject"]).nunique().max() == 1
    shuffled = table.iloc[random.sample(range(len(table)), len(table))]
    assert assign_splits(Manifest(shuffled, None, None)).sort_index().equals(split)


@given(st.text("'=+-@a\t", max_size=5))
def test_names_stay_text_in_a_spreadsheet(name):
    assert not as_text(name).startswith(("=", "+", "-", "@", "\t")) and from_text(as_text(name)) == name
