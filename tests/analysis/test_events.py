import numpy as np
import pytest

from occaware import summarize
from occaware.core.calibration import sigmoid
from tests.analysis.made_tables import as_first_release, person, syllables, together, unanswered

BLINKS = [("AU43", onset, onset + 0.24) for onset in (2.0, 7.08, 12.0, 19.16, 27.0)]


def times(events, name):
    return events.loc[events["event"] == name, ["onset", "offset"]].to_numpy()


def test_a_face_at_rest_has_no_events_however_it_is_built():
    summary = summarize(person(rest={"AU01": 3, "AU02": 3, "AU04": 0, "AU43": 1}))
    assert summary.events.empty
    assert list(summary.events)[:7] == ["input", "face_id", "event", "onset", "apex", "offset", "peak"]
    face = summary.faces.iloc[0]
    assert (face["AU01_present"], face["AU01_share"], face["AU01_rate"], face["blink_rate"]) == (1, 0, 0, 0)


@pytest.mark.parametrize("fps", [10, 25, 60])
@pytest.mark.parametrize("release", [lambda table: table, as_first_release])
def test_an_episode_has_its_times_at_any_frame_rate(fps, release):
    summary = summarize(release(person(fps=fps, acts=[("AU12", 5, 8), ("AU04", 20, 21)])))
    assert summary.events["event"].tolist() == ["AU12", "AU04"]
    assert np.allclose(summary.events[["onset", "offset"]], [(5, 8), (20, 21)], atol=0.15)
    assert summary.events["apex"].between(summary.events["onset"], summary.events["offset"]).all()
    assert summary.faces.loc[0, ["AU12_rate", "AU12_share"]].tolist() == pytest.approx([2, 0.1], abs=0.01)


def test_an_episode_starts_from_the_persons_own_level():
    high, most = person(rest={"AU01": 2}, acts=[("AU01", 5, 8, 4)]), person(1, acts=[("AU12", 4, 26)])
    events = summarize(together(high, most)).events
    assert events[["face_id", "event"]].to_numpy().tolist() == [[0, "AU01"], [1, "AU12"]]
    assert np.allclose(events[["onset", "offset"]], [(5, 8), (4, 26)], atol=0.15)


def test_what_a_strong_movement_leaks_is_no_episode():
    acts = [("AU04", 5, 8, 8), ("AU09", 5, 8, 3.2), ("AU09", 15, 18, 3.2)]
    events = summarize(person(acts=acts)).events
    assert events["event"].tolist() == ["AU04", "AU09"] and events["onset"][1] > 14


def test_a_wide_open_jaw_does_not_hide_raised_brows():
    acts = [("AU26", 5, 8, 12), ("AU01", 5, 8, 4)]
    assert set(summarize(person(acts=acts)).events["event"]) == {"AU01", "AU26"}


@pytest.mark.parametrize(("sway", "episodes"), [(0, 1), (0.4, 0)])
def test_a_slight_movement_counts_only_in_a_steady_face(sway, episodes):
    acts = [("AU20", 5, 8, 1.3), *(("AU20", t, t + 1, sway * (-1) ** t) for t in range(9, 30))]
    assert len(summarize(person(rest={"AU20": -1}, acts=acts)).events) == episodes


def test_a_faint_episode_begins_before_it_becomes_clear():
    def faint(times):
        return sigmoid(np.interp(times, (5, 5.3, 7, 7.3, 9, 9.3), (0, 0.6, 0.6, 1, 1, 0)) - 0.5)

    (onset,) = summarize(person(AU20=faint)).events["onset"]
    assert onset == pytest.approx(5, abs=0.15)


def test_a_drift_before_an_episode_does_not_move_its_onset():
    acts = [("AU12", 3.5, 8, 0.45), ("AU12", 5, 8, 5)]
    (onset,) = summarize(person(rest={"AU12": -1}, acts=acts)).events["onset"]
    assert onset == pytest.approx(5, abs=0.15)


@pytest.mark.parametrize("unseen", ["covered", "absent", "lost frames"])
def test_an_event_does_not_run_through_unseen_time(unseen):
    table = person(acts=[("AU12", 5, 15)], hidden=[("mouth", 9, 11)] if unseen == "covered" else [])
    table = table if unseen == "covered" else table[(table["timestamp"] < 9) | (table["timestamp"] >= 11)]
    summary = summarize(together(table, person(1)) if unseen == "absent" else table)
    smiles = times(summary.events, "AU12")
    assert np.allclose(smiles, [(5, 9), (11, 15)], atol=0.15) and (smiles[0, 1], smiles[1, 0]) == (9, 11)
    assert summary.faces.loc[0, ["AU12_seconds", "AU12_share"]].tolist() == pytest.approx(
        [28, 8 / 28], abs=0.01
    )
    assert times(summary.events, "hidden_mouth").tolist() == ([[9, 11]] if unseen == "covered" else [])


def test_blinks_are_told_from_shut_and_lowered_lids():
    summary = summarize(person(acts=[*BLINKS, ("AU43", 9, 11), ("AU43", 21, 25, 3.5)]))
    assert np.allclose(times(summary.events, "blink"), [blink[1:] for blink in BLINKS], atol=0.06)
    assert np.allclose(times(summary.events, "AU43"), [(9, 11)], atol=0.15)
    assert summary.faces.loc[0, "blink_rate"] == pytest.approx(10)


def test_the_last_decimal_of_wide_open_eyes_is_no_blink():
    assert summarize(person(rest={"AU43": -9.5}, acts=[(*blink, 1.8) for blink in BLINKS])).events.empty


@pytest.mark.parametrize(("fps", "rate"), [(5, np.nan), (14.985, 10)])
def test_the_blink_rate_is_empty_where_blinks_would_be_lost(fps, rate):
    summary = summarize(person(fps=fps, acts=BLINKS))
    assert summary.faces.loc[0, "blink_rate"] == pytest.approx(rate, abs=0.05, nan_ok=True)
    assert "AU43" not in summary.events["event"].tolist()


def test_unevenly_spaced_frames_have_their_mean_rate():
    table = person(acts=BLINKS)
    face = summarize(table[table["frame"] * 15 % 25 < 15]).faces.iloc[0]
    assert face[["seconds_seen", "blink_rate"]].tolist() == pytest.approx([30, 10], abs=0.05)


@pytest.mark.parametrize("release", [lambda table: table, as_first_release])
def test_mouth_movement_in_speech_is_marked_and_not_counted(release):
    acts = [*syllables(5, 10), ("AU12", 6, 8), ("AU25", 20, 22), ("AU26", 20, 22)]
    summary = summarize(release(person(acts=acts)))
    assert np.allclose(times(summary.events, "speaking"), [(5, 10)], atol=0.35)
    mouth = summary.events[summary.events["event"].str.startswith("AU")]
    assert (mouth["during_speech"] == (mouth["onset"] < 15)).all() and mouth["during_speech"].any()
    face = summary.faces.iloc[0]
    assert face[["AU26_rate", "AU12_rate"]].tolist() == pytest.approx([60 / 25, 2], abs=0.1)
    assert face["speaking"] == pytest.approx(1 / 6, abs=0.02)


def test_looking_away_is_from_the_usual_direction_and_goes_on_in_profile():
    table = person(
        yaw=lambda t: np.where((t >= 10) & (t < 14), 55.0, 25.0), pitch=lambda t: -25.0 * (t >= 28)
    )
    profile = table["timestamp"].between(11, 13)
    table = unanswered(table, profile, yaw=np.nan, pitch=np.nan, confidence=0.1, mouth_visibility=0.0)
    events = summarize(table).events
    assert events[["event", "onset", "offset", "peak"]].to_numpy().tolist() == [
        ["looking_away", 10, 14, 30],
        ["looking_away", 28, 30, 25],
    ]


def test_time_with_no_answer_has_its_reason():
    table = person(hidden=[(part, 0, 3) for part in ("left_eye", "right_eye", "nose", "mouth")])
    table = unanswered(table, table["frame"].between(75, 224), box_width=16.0, mouth_visibility=0.3)
    table = unanswered(table, table["frame"].between(225, 449), yaw=48.0)
    face = summarize(table).faces.iloc[0]
    shares = face[["answered", "covered", "too_small", "turned_away", "unclear"]].tolist()
    assert shares == [0.4, 0.1, 0.2, 0.3, 0] and face["seconds_seen"] == 30
    assert face["hidden_mouth"] == 0.2  # of the views that were good enough to tell
