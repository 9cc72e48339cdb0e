from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest

from occaware import Analyzer
from occaware.analysis.detection import Detections
from occaware.analysis.found import FoundFaces
from occaware.analysis.inputs import frame_runs
from occaware.analysis.locator import same_face
from occaware.analysis.tracking import Tracker
from occaware.core.alignment import STANDARD_CHIP, Alignment
from occaware.core.faces import ChipOutputs, Faces
from occaware.media.opencv import cv2
from occaware.media.video import Frame, read_video
from tests.support import KNOWN_AUS, mean_face_outputs, scene, write_video


def ids_in(tracker, image, seconds):
    ((_, found),) = tracker.track([[Frame(0, seconds, image)]])
    return found.ids.tolist()


@pytest.mark.parametrize(
    "times", [np.arange(40) * 1001 / 30_000, np.cumsum([0, 0.03, 0.5, 0.04, 0.2, 0.01, 1.0, 0.03])]
)
def test_timestamps_are_the_containers(analyzer, photo, tmp_path, times):
    path = write_video(tmp_path / "v.mp4", [photo] * len(times), times, Fraction(30_000, 1001))
    table = analyzer.analyze(path)
    assert np.allclose(table["timestamp"], times, atol=1e-4) and table["frame"].tolist() == list(
        range(len(times))
    )


def test_fps_thins_the_frames_and_keeps_their_numbers(photo, tmp_path):
    table = Analyzer(detector="none", fps=2).analyze(write_video(tmp_path / "v.mkv", [photo] * 16))
    assert table["frame"].tolist() == [0, 5, 10, 15]


def test_a_phones_rotation_is_applied(analyzer, photo, tmp_path):
    upright = analyzer.analyze(write_video(tmp_path / "a.mp4", [photo] * 3))
    turned = analyzer.analyze(write_video(tmp_path / "b.mp4", [np.rot90(photo)] * 3, rotation=-90))
    assert np.allclose(turned[["x_30", "y_30"]], upright[["x_30", "y_30"]], atol=1.5)


def test_frames_with_no_face_or_two_keep_their_rows(analyzer, photo, tmp_path):
    frames = [scene(photo)] * 4 + [scene(photo, 0)] * 4 + [scene(photo, 0, 400)] * 8
    table = analyzer.analyze(write_video(tmp_path / "v.mp4", frames))
    faces = table.groupby("frame")["success"].sum()
    assert faces[:4].tolist() == [0] * 4 and faces[13:].tolist() == [2] * 3 and len(faces) == 16
    assert table.groupby("face_id")["box_x"].std().max() < 3


def test_an_id_survives_two_seconds_out_of_sight(analyzer, photo, tmp_path):
    frames = [scene(photo, 0, 400)] * 5 + [scene(photo, 400)] * 22 + [scene(photo, 20, 400)] * 6
    table = analyzer.analyze(write_video(tmp_path / "v.mp4", frames))
    assert table.groupby(table["box_x"] < 300)["face_id"].unique().map(list).tolist() == [[1], [0]]
    assert (table["frame"] == 32).sum() == 2


@pytest.mark.parametrize("step", [4, 6, -6, 9])
def test_a_passer_by_takes_nobodys_id(analyzer, photo, tmp_path, step):
    frames = [scene(photo, 215, left) for left in range(430)[::step]]
    table = analyzer.analyze(write_video(tmp_path / "v.mp4", frames, rate=20))
    travel = table.groupby("face_id")["box_x"].agg(np.ptp)
    walker = 0 if step > 0 else 1  # ids start from the left
    assert len(travel) == 2 and travel[walker] > 380 and travel[1 - walker] < 45
    assert (table["frame"] == len(frames) - 1).sum() == 2


def test_a_clip_agrees_with_the_video_that_holds_it(analyzer, photo, tmp_path):
    frames = [scene(photo, int(40 + 30 * np.sin(i / 5))) for i in range(45)]
    whole = analyzer.analyze(write_video(tmp_path / "a.mp4", frames))
    clip = analyzer.analyze(write_video(tmp_path / "b.mp4", frames[23:]))
    assert np.allclose(clip[KNOWN_AUS][10:], whole[KNOWN_AUS][33:], atol=0.05)


def test_real_clips_agree_with_their_ends_after_a_second(real_data, tmp_path):
    analyzer = Analyzer()
    for path in sorted(real_data.glob("clips/*.flv"))[:3]:
        frames = [frame.image for frame in read_video(path)]
        whole, end = (
            analyzer.analyze(write_video(tmp_path / "v.mkv", some, rate=30, codec="ffv1"))[KNOWN_AUS]
            for some in (frames, frames[13:])
        )
        assert np.allclose(end[30:], whole[43:], atol=0.05)


def test_a_repeated_detection_adds_no_row(photo, tmp_path):
    analyzer = Analyzer()
    found = analyzer._locator._detector(photo)
    twice = Detections.concatenate(
        [found, Detections(found.alignments.shifted(np.array([6, 3])), found.scores)]
    )
    analyzer._locator._detector = type("Twice", (), {"single_face": False, "__call__": lambda *_: twice})()
    assert (
        analyzer.analyze(write_video(tmp_path / "v.mp4", [photo] * 3, rate=2))["face_id"].tolist() == [0] * 3
    )


@pytest.mark.parametrize("rate", [30, 10, 4])
def test_a_video_does_not_depend_on_the_workers_or_on_where_runs_begin(photo, tmp_path, rate):
    frames = [Frame(i, i / rate, scene(photo, int(40 + 30 * np.sin(i / 5)), 400)) for i in range(22)]
    path = write_video(tmp_path / "v.mp4", [frame.image for frame in frames], rate=rate)
    one, three = (Analyzer(workers=workers) for workers in (1, 3))
    pd.testing.assert_frame_equal(one.analyze(path), three.analyze(path), check_exact=True)
    runs = list(frame_runs(path, None))
    singly = [[frame] for run in runs for frame in run]
    logits = [
        [found.faces.logits for _, found in Tracker(one._model, one._locator.search).track(some)]
        for some in (runs, singly)
    ]
    assert np.allclose(*logits, atol=0.05)  # rounding differs with the batch, and tracking feeds it back


def test_reading_ahead_keeps_up_with_a_face_that_jerks(analyzer, photo):
    lefts = 200 + np.cumsum([0, 0, 0, 0, 14, 14, 14, -14, -14, 0, 20, -20, 0, 12, 12, 12])
    frames = [Frame(i, i / 30, scene(photo, left)) for i, left in enumerate(lefts)]
    noses = {}
    for run in (1, 4):
        tracker = Tracker(analyzer._model, analyzer._locator.search)
        read = [found for _, found in tracker.track(frames[i : i + run] for i in range(0, len(frames), run))]
        assert [found.ids.tolist() for found in read] == [[0]] * len(frames)
        noses[run] = np.array([found.faces.landmarks[0, 30, 0] for found in read]) - lefts
    assert np.ptp(noses[4]) < 2 and np.allclose(noses[1], noses[4], atol=1.5)


def test_a_photo_gives_what_a_first_frame_does(analyzer, photo, tmp_path):
    path = write_video(tmp_path / "v.mp4", [scene(photo, 0, 400)])
    (frame,) = read_video(path)
    video, still = (analyzer.analyze(source).drop(columns="input") for source in (path, frame.image))
    pd.testing.assert_frame_equal(video, still, atol=0.011)


def test_work_per_frame_does_not_grow_with_the_video():
    def position(image):
        return 1000.0 * image[0, 0, 0]

    class Model:
        """Sees a face only at the one place where somebody is."""

        sizes = []

        def __call__(self, here, places):
            outputs = ChipOutputs(**mean_face_outputs())[np.zeros(len(places), int)]
            outputs.confidence[:] = np.isclose(
                places.centre[:, 0], [position(image) for image in here], atol=0.1
            )
            return Faces.from_chips(outputs, places, STANDARD_CHIP)

        def settle(self, here, places, tolerance):
            self.sizes.append(len(places))
            return self(here, places)

        def start(self, here, places, tolerance):
            return lambda: self.settle(here, places, tolerance)

    def newcomer(here, known):
        place = Alignment.at(np.array([[position(here), 0]]), 50)
        if not same_face(place, known).any():
            return FoundFaces(np.zeros(1, int), Model()([here], place), np.ones(1, bool), place)
        return None

    tracker = Tracker(Model(), lambda here: partial(newcomer, here))
    ids = [ids_in(tracker, np.full((4, 4, 3), frame // 10, np.uint8), frame / 10) for frame in range(2000)]
    assert ids[-1] == [199] and max(Model.sizes) <= 5 and len(tracker._tracks) <= 5


@pytest.mark.parametrize(("name", "codec"), [("v.mkv", "libx264"), ("v.avi", "mpeg4")])
def test_a_truncated_video_keeps_its_rows(cli, photo, tmp_path, capsys, name, codec):
    path = write_video(
        tmp_path / name, [np.roll(photo, i % 7, 1) + np.uint8(i % 3) for i in range(60)], codec=codec
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert cli("predict", path, "-o", tmp_path / "o.parquet", "--detector", "none") == 1
    assert "incomplete" in capsys.readouterr().err and 5 < len(pd.read_parquet(tmp_path / "o.parquet")) < 60


def test_thirty_faces_keep_their_ids(real_data, tmp_path):
    clips = [[f.image for f in read_video(path)] for path in sorted(real_data.glob("clips/*.flv"))]
    tiles = [[cv2.resize(clips[k % 6][i][18:342], (320, 216)) for k in range(30)] for i in range(0, 50, 2)]
    frames = [np.vstack([np.hstack(t[row : row + 6]) for row in range(0, 30, 6)]) for t in tiles]
    table = Analyzer().analyze(write_video(tmp_path / "v.mp4", frames, rate=15))
    seats = table["box_x"] // 320 + 6 * (table["box_y"] // 216)
    assert (
        len(table) == 30 * 25
        and table["face_id"].nunique() == 30
        and seats.groupby(table["face_id"]).nunique().max() == 1
    )


def test_a_printed_skull_is_no_face(real_data):
    assert Analyzer().analyze(real_data / "clips/brother.mkv")["face_id"].nunique() == 1


def test_a_real_hand_hides_the_mouth_for_a_while(real_data):
    visibility = Analyzer().analyze(real_data / "clips/eat.mkv")["mouth_visibility"]
    assert visibility.iloc[[0, -1]].min() > visibility.min() + 0.05  # the hand reaches the lower lip only
    assert 18 <= visibility.idxmin() <= 30
