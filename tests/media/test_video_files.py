"""Video is read as a player shows it."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest

from occaware.media.opencv import cv2
from occaware.media.pixels import HLG, PQ, from_hdr
from occaware.media.video import is_video
from occaware.media.video_clock import Bookmark
from tests.media.recordings import add_video, difference, encode, pattern, play, record

FRAMES = list(pattern(60))
KINDS = [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "libx264"), ("avi", "mpeg4"), ("ts", "libx264")]
KINDS += [("flv", "libx264"), ("mpg", "mpeg2video"), ("mxf", "mpeg2video"), ("h264", "libx264")]


@pytest.mark.parametrize(("suffix", "shape"), [("MTS", "4/3"), ("mp4", "3/2"), ("mkv", "2/3"), ("avi", "2")])
def test_pixels_that_are_not_square(tmp_path, suffix, shape):
    stored = [cv2.resize(frame, (round(96 / Fraction(shape)), 64)) for frame in FRAMES[:3]]

    def change(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(shape)

    frames, said = play(record(tmp_path / f"v.{suffix}", stored, change=change))
    assert difference(frames[0].image, FRAMES[0]) < 6 and not said


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_display_matrix(tmp_path, degrees, mirrored):
    path = record(tmp_path / "v.mov", FRAMES[:2], change=lambda s: s.set_display_rotation(degrees, mirrored))
    shown = np.rot90(FRAMES[1], degrees // 90)
    assert difference(play(path)[0][1].image, shown[:, ::-1] if mirrored else shown) < 6


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_times_start_at_zero_and_reading_carries_on_after_any_frame(tmp_path, suffix, codec):
    first = 900_000 if suffix in ("ts", "mkv", "flv") else 0
    path = record(tmp_path / f"v.{suffix}", FRAMES, first, codec=codec, options={"bf": "2"})
    frames, said = play(path)
    assert not said and np.allclose([frame.seconds for frame in frames], np.arange(60) / 25, atol=1e-3)
    for last in (0, 19, 20, 31, 59):
        rest, said = play(path, Bookmark(*json.loads(json.dumps(frames[last].bookmark))))
        assert not said and [(f.number, f.seconds) for f in rest] == [
            (f.number, pytest.approx(f.seconds)) for f in frames[last + 1 :]
        ]
        assert all(np.array_equal(a.image, b.image) for a, b in zip(rest, frames[last + 1 :], strict=True))
    assert frames[31].bookmark.since_key < 12 or suffix == "h264"  # which has no times to find a frame by


def test_a_bookmark_that_does_not_fit_is_found_by_counting(tmp_path):
    frames, _ = play(path := record(tmp_path / "v.mp4", FRAMES))
    rest, _ = play(path, frames[31].bookmark._replace(key_packet=50))
    assert [frame.number for frame in rest] == list(range(32, 60))


def test_files_that_were_joined_have_one_clock(tmp_path):
    path = record(tmp_path / "v.mpg", FRAMES, codec="mpeg2video")
    path.write_bytes(path.read_bytes() * 2)
    assert np.allclose([frame.seconds for frame in play(path)[0]], np.arange(120) / 25, atol=1e-3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_reading_goes_on_after_a_lost_block(tmp_path, suffix):
    path = record(tmp_path / f"v.{suffix}", pattern(200), options={"crf": "10"})
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 4096] = bytes(4096)
    path.write_bytes(data)
    frames, said = play(path)
    assert 150 < len(frames) < 200 and frames[-1].seconds == pytest.approx(199 / 25) and " from 2." in said
    assert frames[-1].number == 199 or "has no frames" in said


@pytest.mark.parametrize("suffix", ["flv", "mkv", "mp4"])
def test_sound_may_outlast_the_picture(tmp_path, suffix):
    frames, said = play(record(tmp_path / f"v.{suffix}", FRAMES, sound_seconds=8))
    assert len(frames) == 60 and not said


def test_a_cut_file_with_sound_is_truncated(tmp_path):
    path = record(tmp_path / "v.flv", FRAMES, sound_seconds=2)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in play(path)[1]


def test_a_second_stream_is_named_and_can_be_chosen(tmp_path):
    with av.open(str(path := tmp_path / "v.mkv"), "w") as container:
        slides, camera = add_video(container, FRAMES), add_video(container, FRAMES)
        encode(slides, [0 * frame for frame in FRAMES[:4]])
        encode(camera, FRAMES[:4])
    frames, said = play(path)
    assert frames[0].image.max() < 5 and "--stream 1" in said
    frames, said = play(path, stream=1)
    assert difference(frames[0].image, FRAMES[0]) < 6 and not said
    assert "has no video stream 2" in play(path, stream=2)[1]


def test_transparent_video_shows_a_backdrop(tmp_path):
    frame = np.dstack([FRAMES[0], np.full((64, 96), 255, np.uint8)])
    frame[32:, :, 3] = 0

    def change(stream):
        stream.codec_context.pix_fmt = "rgba"

    shown = play(record(tmp_path / "v.mov", [frame] * 2, codec="png", change=change))[0][0].image
    assert np.array_equal(shown[:32], FRAMES[0][:32]) and np.ptp(shown[32:]) == 0


def test_the_comb_of_interlaced_video_is_blended(tmp_path):
    comb = np.full((64, 96, 3), 60, np.uint8)
    comb[::2] = 180
    path = record(tmp_path / "v.mp4", [comb] * 3, options={"x264-params": "tff=1", "crf": "5"})
    assert np.ptp(play(path)[0][0].image) < 10


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_hdr_grey_is_ordinary_grey(tmp_path, transfer):
    """ITU-R BT.2408 puts an 18% grey card at 38% in both; 26 of 203 nits is 42% in ordinary video."""
    card = np.full((64, 96, 3), round(255 * 0.38), np.uint8)

    def change(stream):
        stream.codec_context.color_trc = transfer

    frames, said = play(record(tmp_path / "v.mov", [card] * 2, change=change))
    assert abs(frames[0].image.mean() / 255 - 0.425) < 0.02 and "HDR" in said
    assert np.ptp(from_hdr(np.array([[[120, 100, 90]]], np.uint8), transfer)) > 40  # BT.2020 is wider


def test_content_decides_where_the_suffix_says_nothing(tmp_path):
    (tmp_path / "notes.nfo").write_text("some words\n" * 200)
    assert is_video(record(tmp_path / "take.001", FRAMES[:3], container_format="mp4"))
    assert not is_video(tmp_path / "notes.nfo") and not is_video(tmp_path / "missing.xyz")
