"""The report of a lecture, or of any other predictions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from occaware import __version__
from occaware.analysis.reasons import ANSWERED, OUTCOMES
from occaware.analysis.states import CAVEAT, STATES
from occaware.analysis.summaries.events import AWAY_DEGREES
from occaware.analysis.summaries.faces import Tally
from occaware.analysis.summaries.segments import rows_by_label
from occaware.analysis.summaries.summary import Summary, summarize
from occaware.analysis.table_settings import read_settings
from occaware.media.storage import refuse_overwriting
from occaware.reports.class_figures import ClassOverTime, presence_bars, seat_map
from occaware.reports.opening import counted, duration, opening, percent
from occaware.reports.page import Block, Page, drawing_of, require_replaceable
from occaware.reports.time_axis import in_words
from occaware.reports.timeline import timeline

_MAX_RECORDINGS, _MAX_TIMELINES, _MAX_TABLE_ROWS, _MAX_SEATS = 20, 120, 2000, 500
_FEW_PEOPLE, _OPEN_PEOPLE = 12, 6  # so few get their traces drawn, and their timelines unfolded


def report(tables: Sequence[Path], output: Path, segments: Path | None = None) -> None:
    refuse_overwriting([output], [*tables, *filter(None, [segments])])
    require_replaceable(output)
    summary = summarize(tables, segments)
    page = lecture_page(summary)
    page.blocks.append(_settings(tables, summary))
    page.write(output)
    print(*page.opening, f"Wrote {output}", sep="\n")


def lecture_page(summary: Summary) -> Page:
    traces, faces = summary.findings.traces, summary.faces
    page = Page("Facial action units", opening=opening(summary))
    if faces.empty:
        return page
    in_video = traces.people["step"].notna()
    videos = _longest(faces[in_video].groupby("input", sort=False)["seconds_seen"].sum(), _MAX_RECORDINGS)
    classes = {name: ClassOverTime(summary, name) for name in videos.index}
    if len(videos) < (count := faces["input"][in_video].nunique()):
        page.notes.append(f"Of {count:,} recordings, the {len(videos)} with most time seen are drawn.")
    for name, over_time in classes.items():
        page.blocks += _recording(summary, name, over_time)
    if not in_video.all():
        page.blocks += _photos(summary, faces[~in_video])
    if summary.phases is not None:
        page.blocks.append(_segments(summary, summary.phases))
    page.blocks += _people(summary)
    page.blocks += _states(summary, classes)
    return page


def _longest(amounts: pd.Series, count: int) -> pd.Series:
    """In their own order."""
    return amounts[amounts.rank(method="first", ascending=False) <= count]


def _seats(faces: pd.DataFrame, title: str) -> Block:
    text = "Each box is a face's mean place in the picture, with its id, and darker the more could be read."
    if len(faces) > _MAX_SEATS:
        text += f" The {_MAX_SEATS} seen longest are shown."
    return Block(title, text, drawing=drawing_of(seat_map(faces.nlargest(_MAX_SEATS, "frames"))), level=3)


def _recording(summary: Summary, name: str, over_time: ClassOverTime) -> list[Block]:
    faces = summary.faces[summary.faces["input"] == name]
    text = (
        "The share of faces that are in an episode of each AU, among those for which it could be told. An "
        "episode is measured from the person's own resting level. Mouth movement in speech is left out."
    )
    blocks = [
        Block(name),
        _seats(faces, "Seat map"),
        Block("Action units over time", text, drawing=drawing_of(over_time.action_units()), level=3),
    ]
    if faces["yaw"].isna().all():
        return [*blocks, Block("Head direction", "The table has no head pose for this recording.", level=3)]
    text = (
        "Means over the faces, from each person's usual direction. Looking away is a turn of the head by "
        f"{AWAY_DEGREES} degrees or more; the eyes' gaze is not measured."
    )
    return [*blocks, Block("Head direction", text, drawing=drawing_of(over_time.head_direction()), level=3)]


def _photos(summary: Summary, faces: pd.DataFrame) -> list[Block]:
    traces = summary.findings.traces
    present = pd.DataFrame({au: traces.of(f"{au}_present", traces.duration == 0) for au in traces.aus})
    text = "Among the faces for which each AU could be told. A photo has no resting level, and no events."
    groups = _longest(faces.groupby("input", sort=False).size(), _MAX_RECORDINGS)
    return [
        Block(
            "Action units in the photos",
            text,
            drawing=drawing_of(presence_bars(present.mean(), present.count())),
        ),
        *(_seats(faces[faces["input"] == name], f"Seat map: {name}") for name in groups.index[groups > 1]),
    ]


def _segments(summary: Summary, phases: pd.DataFrame) -> Block:
    findings, columns = summary.findings, {}
    for label, rows in rows_by_label(findings.traces, phases):
        tally = Tally(findings, rows, np.zeros(len(rows), int), 1)
        shares = {
            name: tally.share(findings.events[name])
            for name in (*findings.traces.aus, "speaking", "looking_away")
        }
        shares = {"answered": tally.outcomes()["answered"], **shares}
        columns[label] = {in_words(name): percent(share[0]) for name, share in shares.items()}
    text = "Over all faces: the share of AUs answered, and of time in each event, while it could be told."
    return Block("Segments", text, pd.DataFrame(columns))


def _titles(summary: Summary, faces: pd.DataFrame) -> pd.Series:
    ids = faces["face_id"].astype("str")
    return "Face " + ids if len(summary.findings.traces.inputs) == 1 else faces["input"] + ", face " + ids


def _listed(summary: Summary) -> pd.DataFrame:
    return summary.faces.loc[_longest(summary.faces["frames"], _MAX_TABLE_ROWS).index]


def _people(summary: Summary) -> list[Block]:
    faces, aus = _listed(summary), summary.findings.traces.aus
    titles, videos = _titles(summary, faces), faces[faces["seconds_seen"].notna()]
    table = pd.DataFrame(
        {
            in_words(name): faces[name].map(percent)
            for name in OUTCOMES
            if name == OUTCOMES[ANSWERED] or faces[name].any()
        }
    )
    if len(videos):
        table.insert(0, "Seen", videos["seconds_seen"].map(duration))
        table["Blinks a minute"] = videos["blink_rate"].dropna().map("{:.1f}".format)
        table[["Speaking", "Looking away"]] = videos[["speaking", "looking_away"]].map(percent)
    shown, present = (
        faces[[f"{au}_{kind}" for au in aus]].set_axis(aus, axis=1) for kind in ("share", "present")
    )
    shown.update(present.drop(videos.index))
    table["AUs shown most" if len(videos) else "AUs present"] = [
        ", ".join(own[own > 0].nlargest(3 if len(videos) else len(aus)).index) or "–"
        for _, own in shown.iterrows()
    ]
    drawn = _longest(videos["seconds_seen"], _MAX_TIMELINES).index
    text = (
        "Each figure is taken over the time in which it could be told. The summarize command writes them all."
    )
    if len(faces) < len(summary.faces):
        text += f" Of {len(summary.faces):,} faces, the {len(faces):,} seen longest are listed."
    if len(drawn) < len(videos):
        text += f" The {len(drawn)} seen longest have a timeline."
    blocks = [Block("People", text, table.astype("str").fillna("–").set_axis(list(titles)))]
    for person in drawn:
        drawing = drawing_of(timeline(summary, person, with_traces=len(drawn) <= _FEW_PEOPLE))
        blocks.append(
            Block(f"{titles[person]}: events", drawing=drawing, folded=len(drawn) > _OPEN_PEOPLE, level=3)
        )
    return blocks


def _states(summary: Summary, classes: dict[str, ClassOverTime]) -> list[Block]:
    text = "Scores from 0 to 1, over the time in which they could be told."
    if classes:
        text += " In video, each is measured from the person's own resting level."
    blocks = [Block("Classroom states", text, warning=CAVEAT)]
    for name, over_time in classes.items():
        blocks.append(Block(f"States over time: {name}", drawing=drawing_of(over_time.states()), level=3))
    faces = _listed(summary)
    table = faces[list(STATES)].rename(columns=in_words).set_axis(list(_titles(summary, faces)))
    return [*blocks, Block("Mean states per person", table=table, folded=len(table) > _FEW_PEOPLE, level=3)]


def _settings(tables: Sequence[Path], summary: Summary) -> Block:
    traces, each = summary.findings.traces, [read_settings(table) for table in tables]
    rows = {
        title: ", ".join(dict.fromkeys(str(settings.get(key, "not recorded")) for settings in each))
        for key, title in (
            ("model", "Model"),
            ("detector", "Detector"),
            ("states", "State matrix"),
            ("version", "Predicted by occaware"),
        )
    }
    if len(rates := 1 / traces.inputs["step"].dropna()):
        rows["Frames analysed a second"] = " to ".join(
            dict.fromkeys(f"{rate:.3g}" for rate in (rates.min(), rates.max()))
        )
    rows["AUs"] = " ".join(str(int(au[2:])) for au in traces.aus) or "–"
    rows["Tables"] = (
        ", ".join(table.name for table in tables) if len(tables) <= 3 else counted(len(tables), "file")
    )
    rows["Reported by occaware"] = __version__
    return Block("Model and settings", table=pd.DataFrame({"": rows}))
