from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from occaware import OccawareError, summarize
from occaware.analysis import table_reading
from tests.analysis.made_tables import as_first_release, person, together

TABLE = together(
    person(seconds=12, acts=[("AU12", 2, 4), ("AU43", 6, 6.24)], name="=talks/a.mp4"),
    person(1, seconds=12, acts=[("AU04", 8, 10)], name="=talks/a.mp4"),
)
OTHER = person(seconds=6, acts=[("AU12", 1, 2)], name="other/a.mov")


def test_shards_of_either_format_and_release_are_summarised_together(cli, tmp_path):
    TABLE.to_parquet(tmp_path / "0.parquet")
    as_first_release(OTHER).to_csv(tmp_path / "1.csv", index=False)
    assert cli("summarize", tmp_path / "0.parquet", tmp_path / "1.csv", "-o", tmp_path / "out") == 0
    faces, events = (pd.read_csv(tmp_path / "out" / name) for name in ("faces.csv", "events.csv"))
    assert faces["input"].tolist() == ["'=talks/a.mp4"] * 2 + ["other/a.mov"]
    assert faces["seconds_seen"].tolist() == [12, 12, 6] and faces["answered"].eq(1).all()
    assert faces.loc[2, ["AU12_intensity", "AU09_rate", "looking_away"]].isna().all()
    assert events["event"].tolist() == ["AU12", "blink", "AU04", "AU12"]
    assert np.allclose(events["onset"][:3], summarize(TABLE).events["onset"])


def test_the_order_and_the_pieces_of_a_table_do_not_matter():
    shuffled, whole = TABLE.sample(frac=1, random_state=0), summarize(TABLE)
    pieces = summarize([shuffled[:100], shuffled[100:]])
    assert pieces.events.equals(whole.events) and pieces.faces.equals(whole.faces)


def test_a_table_saved_by_a_spreadsheet_keeps_its_milliseconds(tmp_path):
    late = OTHER.assign(timestamp=OTHER["timestamp"] + 36000.001)
    late.rename(columns=str.upper).to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    summarize(tmp_path / "t.csv").write(tmp_path)
    onset = summarize(OTHER).events["onset"][0] + 36000.001
    assert pd.read_csv(tmp_path / "events.csv")["onset"].tolist() == [round(onset, 3)]


def test_an_odd_cell_far_down_loses_and_repeats_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr(table_reading, "_PIECE_BYTES", 10_000)
    odd = OTHER.astype({"roll": object})
    odd.loc[140, "roll"] = "NA"
    odd.to_csv(tmp_path / "t.csv", index=False)
    assert summarize(tmp_path / "t.csv").faces.equals(summarize(OTHER).faces)


def test_photos_have_what_is_present_and_no_events():
    photos = [person(seconds=0.04, rest={"AU12": level}, name=f"{level}.jpg") for level in (3, -3)]
    empty = photos[0][["frame", "timestamp"]].assign(input="wall.jpg", success=0)
    summary = summarize(together(*photos, empty))
    faces = summary.faces.set_index("input")
    assert summary.events.empty and faces["AU12_present"].to_dict() == {"3.jpg": 1, "-3.jpg": 0}
    assert faces.loc["3.jpg", "delight"] > 0.5 and faces["answered"].eq(1).all()
    assert faces[["seconds_seen", "AU12_rate", "blink_rate", "looking_away"]].isna().all(axis=None)


def test_a_table_with_no_face_has_an_empty_summary(tmp_path):
    empty = OTHER[["input", "frame", "timestamp"]].reindex(columns=OTHER.columns)
    summarize(empty).write(tmp_path, elan=True)
    assert pd.read_csv(tmp_path / "faces.csv").empty and pd.read_csv(tmp_path / "events.csv").empty


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("t.csv", lambda text: text[:-100], "ends within a row"),
        ("t.csv", lambda text: text.replace(",", ";")[:-100], "ends within a row"),
        ("t.incomplete.csv", lambda text: text, "is incomplete"),
        ("t.csv", lambda text: text.partition("\n")[0], "has no rows"),
        ("t.csv", lambda text: text.replace("AU12_present", "smile"), "no column AU12_present"),
        ("t.csv", lambda text: text.replace(",90.0,", ",wide,", 1), "line 2: box_width is 'wide'"),
        ("t.csv", lambda text: text + text.partition("\n")[2], "frame 0 is there twice"),
        ("t.parquet", lambda text: text, "not a whole Parquet file"),
    ],
)
def test_a_table_that_is_not_whole_is_refused(tmp_path, name, spoil, message):
    (tmp_path / name).write_text(spoil(OTHER.to_csv(index=False)))
    with pytest.raises(OccawareError, match=message):
        summarize(tmp_path / name)


def test_segments_pool_their_label_and_take_clock_times(cli, tmp_path, capsys):
    together(TABLE, OTHER).to_parquet(tmp_path / "t.parquet")
    rows = "0;0:05;talk;a.mp4\n0:00:05;7,5;quiz;a.mp4\n7.5;12;talk;a.mp4\n0;3;all;\n1:00;2:00;late;a.mp4\n"
    (tmp_path / "s.csv").write_text("Start;End;Label;Input\n" + rows)
    assert cli("summarize", tmp_path / "t.parquet", "--segments", tmp_path / "s.csv", "-o", tmp_path) == 0
    assert capsys.readouterr().err.endswith("line 6: starts at 60 s, after the recording's end\n")
    table = pd.read_csv(tmp_path / "faces_by_segment.csv")
    first = table[:4].set_index("label")
    assert first["seconds_seen"].to_dict() == {"talk": 9.48, "quiz": 2.52, "all": 3, "late": 0}
    assert first["AU12_share"].tolist() == pytest.approx([0.2, 0, 0.33, np.nan], abs=0.02, nan_ok=True)
    assert table.loc[table["input"] == "other/a.mov", "label"].tolist() == ["all"]
    assert pd.read_csv(tmp_path / "events.csv")["label"].tolist() == ["all", "quiz", "talk", "all"]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        ("5", "2", "not after"),
        ("soon", "2", "start is 'soon'"),
        ("0", "1:75", "end is '1:75'"),
        ("0", "1,200", "end is '1,200'"),
        ("9:15:00", "9:30:00", "times count from the start"),
    ],
)
def test_a_segment_that_makes_no_sense_is_named(start, end, message):
    with pytest.raises(OccawareError, match=message):
        summarize(OTHER, pd.DataFrame({"start": [start], "end": [end], "label": ["a"]}))


def test_elan_files_hold_each_event_on_its_tier(tmp_path):
    summary = summarize([TABLE, OTHER])
    assert [path.name for path in summary.write(tmp_path, elan=True)[2:]] == ["a.eaf", "a_2.eaf"]
    root = ElementTree.parse(tmp_path / "elan/a.eaf").getroot()
    slots = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) / 1000 for slot in root.iter("TIME_SLOT")}
    found = [
        [tier.get("TIER_ID"), slots[each.get("TIME_SLOT_REF1")], slots[each.get("TIME_SLOT_REF2")]]
        for tier in root.iter("TIER")
        for each in tier.iter("ALIGNABLE_ANNOTATION")
    ]
    assert found == [
        [f"Face {e.face_id} {e.event}", e.onset, e.offset] for e in summary.events[:3].itertuples()
    ]


@pytest.mark.parametrize("name", ["faces.csv", "events.csv", "elan/a.eaf"])
def test_a_summary_replaces_only_an_untouched_one(tmp_path, name):
    summarize(TABLE).write(tmp_path, elan=True)
    summarize(as_first_release(OTHER)).write(tmp_path, elan=True)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("\n", ",my_code\n"))
    before = {path: path.read_text() for path in tmp_path.rglob("*.*")}
    with pytest.raises(OccawareError, match="exists, and is not"):
        summarize(TABLE).write(tmp_path, elan=True)
    assert before == {path: path.read_text() for path in tmp_path.rglob("*.*")}
