import base64
import json
import re

import pytest

from occaware import summarize
from occaware.reports import lecture
from occaware.reports.opening import opening
from tests.analysis.made_tables import as_first_release, person, together, unanswered

NAME = "<script>$x^{$.mp4"
TABLE = together(
    person(seconds=8, acts=[("AU12", 2, 4)], name=NAME),
    person(1, seconds=8, hidden=[("mouth", 0, 4)], name=NAME),
)


def drawings(page):
    return [base64.b64decode(data).decode() for data in re.findall(r'download="[^>]*base64,([^"]*)"', page)]


def test_the_report_of_several_shards_leads_with_what_was_seen(cli, tmp_path):
    TABLE.to_csv(tmp_path / "0.csv", index=False)
    person(seconds=0.04, rest={"AU12": 3}, name="photo.jpg").to_parquet(tmp_path / "1.parquet")
    (tmp_path / "0.csv.settings.json").write_text(json.dumps({"model": "my.ckpt", "detector": "yunet"}))
    (tmp_path / "s.csv").write_text("start,end,label\n0,4,<i>$\\x$\n4,8,討論\n", encoding="utf-8")
    tables = (tmp_path / "0.csv", tmp_path / "1.parquet")
    assert cli("report", *tables, "--segments", tmp_path / "s.csv", "-o", tmp_path / "r.html") == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    order = [
        "2 people were",
        "1 face was found",
        "was covered",
        "Seat map",
        "Action units over",
        "Head direction",
    ]
    order += ["face 1: events", "Article 5(1)(f)", "States over time", "my.ckpt, not recorded"]
    assert sorted(order, key=page.index) == order
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    figures = drawings(page)
    assert len(figures) == page.count("<img") == 7
    assert all(text in figures[1] for text in ("AU12 Lip corner puller", "討論", "&lt;i&gt;$\\x$"))


def test_the_opening_gives_the_share_read_and_the_reason():
    text = " ".join(opening(summarize(TABLE)))
    assert (
        "90% of the action units" in text
        and "covered (10%)" in text
        and "mouth was hidden most: in 25%" in text
    )
    assert "too small" not in text and "cannot be counted" not in text


@pytest.mark.parametrize("release", [lambda table: table, as_first_release])
def test_a_face_that_is_too_small_is_not_reported_as_unhidden(release):
    small = person(seconds=2, box_width=25.0)
    page = lecture.lecture_page(summarize(release(unanswered(small, small.index))))
    assert "None of the action units" in page.opening[1] and "too small (100%)" in page.opening[1]
    assert (
        "only about 25 pixels wide. Under 35 pixels, a face can be too small" in opening(summarize(small))[2]
    )


def test_a_slow_or_empty_recording_says_so():
    slow = person(seconds=4, fps=5)
    assert "At 5 frames a second, blinks and speech cannot" in opening(summarize(slow))[-1]
    empty = slow[["input", "frame", "timestamp"]].reindex(columns=slow.columns)
    assert lecture.lecture_page(summarize(empty)).opening == ["No face was found in 20 analysed frames."]


def test_each_page_of_a_file_is_a_photo():
    page = lecture.lecture_page(summarize(person(seconds=0.12, rest={"AU12": 3}, timestamp=0.0)))
    assert page.opening[0] == "3 faces were found in 3 photos." and ">3 of 3<" in page.blocks[0].drawing


def test_a_crowd_is_cut_to_those_seen_longest(monkeypatch):
    monkeypatch.setattr(lecture, "_MAX_TIMELINES", 1)
    page = lecture.lecture_page(summarize(together(person(seconds=2), person(1, seconds=3))))
    assert [block.title for block in page.blocks if block.title.endswith("events")] == ["Face 1: events"]
    assert len(next(block.table for block in page.blocks if block.title == "People")) == 2


def test_a_report_replaces_only_a_page_of_ours(cli, tmp_path):
    person(seconds=0.04).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "index.html").write_text("<!doctype html><title>My lab</title>")
    assert "is not a page" in cli("report", tmp_path / "t.csv", "-o", tmp_path / "index.html")
    assert "My lab" in (tmp_path / "index.html").read_text()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    (tmp_path / "old.html").write_text(
        f'<!doctype html>\n<meta http-equiv="Content-Security-Policy" content="{policy}">'
    )
    assert [cli("report", tmp_path / "t.csv", "-o", tmp_path / "old.html") for _ in range(2)] == [0, 0]
