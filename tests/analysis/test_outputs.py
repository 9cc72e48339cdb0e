"""Nothing is lost when a job is stopped, and only our own outputs are replaced."""

import errno
import io
import os
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from occaware import Analyzer, OccawareError
from occaware.analysis import exports, growing_tables, job_output, job_progress, video_pieces
from occaware.analysis.job_output import JobOutput, Record
from occaware.analysis.pieces import Mark
from occaware.analysis.table_files import incomplete_path, require_finished
from occaware.analysis.table_settings import read_settings, settings_path
from occaware.media.images import write_image
from occaware.media.storage import WEIGHTS, sole_writer
from occaware.media.video import read_video
from tests.support import scene, start, write_video


def read(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


@pytest.fixture(scope="module")
def inputs(photo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    frames = [scene(photo, *[i, 400][: 1 + (i < 12 or i > 24)]) for i in range(40)]
    write_video(folder / "b.mkv", frames, rate=20)
    for name in "acd":
        Image.fromarray(photo).save(folder / f"{name}.png")
    return folder


@pytest.fixture
def stop_at(monkeypatch):
    """Saves at every mark, and presses Ctrl-C at the mark with this number."""
    monkeypatch.setattr(job_output, "_SAVE_EVERY", (0, 0))
    monkeypatch.setattr(video_pieces, "_MARK_EVERY", 0)
    add = JobOutput.add

    def arm(number):
        marks = count(1)

        def adding(self, piece):
            if isinstance(piece, Mark) and next(marks) == number:
                raise KeyboardInterrupt
            add(self, piece)

        monkeypatch.setattr(JobOutput, "add", adding)

    return arm


@pytest.mark.parametrize(("suffix", "options"), [("csv", ["--overlay"]), ("parquet", ["--fps", 8])])
def test_a_job_carries_on_to_the_rows_of_an_unbroken_one(
    cli, inputs, tmp_path, stop_at, capsys, suffix, options
):
    output, command = tmp_path / f"o.{suffix}", ["predict", inputs, *options, "-o"]
    with pytest.MonkeyPatch.context() as unbroken:
        unbroken.setattr(video_pieces, "_MARK_EVERY", np.inf)
        assert cli(*command, output) == 0
    expected, earlier, summary = read(output), output.read_bytes(), capsys.readouterr().out
    kept = [0]
    for _ in range(30):
        stop_at(3)
        if not (code := cli(*command, output)):
            break
        kept.append(len(read(incomplete_path(output))))
        assert code == 130 and output.read_bytes() == earlier and kept[-1] > kept[-2]
        assert f"holds the {kept[-1]} rows" in capsys.readouterr().err
    assert code == 0 and len(kept) > 3 and capsys.readouterr().out == summary
    pd.testing.assert_frame_equal(read(output), expected, check_exact=True)
    assert {path.name for path in tmp_path.iterdir()} <= {
        output.name,
        settings_path(output).name,
        "o_overlays",
    }
    if "--overlay" in options:
        times = [frame.seconds for frame in read_video(tmp_path / "o_overlays/b.mkv.overlay.mp4")]
        assert np.allclose(times, np.arange(40) / 20) and len(os.listdir(tmp_path / "o_overlays")) == 4


@pytest.mark.parametrize("change", ["setting", "input", "model", "rows", "record"])
def test_a_changed_job_starts_afresh(cli, photo, tmp_path, stop_at, capsys, change):
    video, model = write_video(tmp_path / "v.mp4", [photo] * 12), tmp_path / "m.onnx"
    model.write_bytes((WEIGHTS / "compact.onnx").read_bytes())
    command = ["predict", video, "--checkpoint", model, "--detector", "none", "-o", tmp_path / "o.csv"]
    stop_at(4)
    assert cli(*command) == 130
    rows = tmp_path / "o.incomplete.csv"
    {
        "setting": lambda: command.append("--landmarks"),
        "input": lambda: write_video(video, [photo[:, ::-1]] * 12),
        "model": lambda: os.utime(model, (1, 1)),
        "rows": lambda: rows.write_text(rows.read_text().replace("v.mp4", "w.mp4")),
        "record": lambda: (tmp_path / ".o.csv.resume").write_bytes(b"PK\3\4 and no more"),
    }[change]()
    assert cli(*command) == 0 and "Starting afresh" in capsys.readouterr().err
    assert read(tmp_path / "o.csv")["frame"].tolist() == list(range(12))


def test_an_error_before_the_stop_is_not_forgotten(cli, inputs, tmp_path, stop_at, capsys):
    command = ["predict", tmp_path / "missing.mp4", inputs, "--fps", 2, "-o", tmp_path / "o.csv"]
    stop_at(4)
    assert cli(*command) == 130 and capsys.readouterr()
    assert cli(*command) == 1 and "missing.mp4" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "suffix"), [("SIGKILL", "parquet"), ("SIGTERM", "csv"), ("SIGINT", "csv")])
def test_a_killed_process_leaves_readable_rows(photo, tmp_path, name, suffix):
    video, output = write_video(tmp_path / "v.mp4", [photo] * 100), tmp_path / f"o.{suffix}"
    for number in range(200):
        os.link(video, tmp_path / f"v{number}.mp4")
    stop = getattr(signal, name)
    command = ["predict", tmp_path, "-o", output, "--detector", "none"]
    with start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while process.poll() is None and not (tmp_path / f".{output.name}.resume").exists():
            time.sleep(0.01)
        process.send_signal(stop)
        said = process.communicate()[0]
    rows = read(incomplete_path(output))
    assert len(rows) and rows["AU12"].notna().all() and not output.exists()
    assert name == "SIGKILL" or (process.returncode == 128 + stop and f"the {len(rows):,} rows" in said)
    for path in (output, incomplete_path(output)):
        with pytest.raises(OccawareError, match="is incomplete"):
            require_finished(path)
    with sole_writer(output):  # the dead job holds no lock
        pass


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_on_a_full_disk_the_message_counts_the_rows_in_the_file(
    cli, inputs, tmp_path, stop_at, monkeypatch, capsys, suffix
):
    write, calls = growing_tables._write_at, count()

    def filling(path, size, data):
        full = next(calls) >= 3
        write(path, size, data[:50] if full else data)
        if full:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(growing_tables, "_write_at", filling)
    assert "No space" in cli("predict", inputs, "-o", tmp_path / f"o.{suffix}")
    rows = read(tmp_path / f"o.incomplete.{suffix}")
    assert f"holds the {len(rows)} rows" in capsys.readouterr().err and rows["AU12"].notna().all()


def test_two_jobs_cannot_share_an_output(cli, inputs, tmp_path):
    with sole_writer(tmp_path / "o.csv"):
        assert "another job" in cli("predict", inputs / "a.png", "-o", tmp_path / "o.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_only_our_own_table_is_replaced(cli, inputs, tmp_path, suffix):
    output = tmp_path / f"o.{suffix}"
    command = ["predict", inputs / "a.png", "--detector", "none", "--landmarks", "-o", output]
    for name in ("openface", "py-feat", "occaware", "occaware"):
        assert cli(*command, "--format", name) == 0
    theirs = pd.DataFrame(1, [0], ["frame", "face_id", "timestamp", "confidence", "success", "AU01_r"])
    for table in (read(output).copy().assign(my_code=1), pd.DataFrame({"image": ["a"], "AU01": [1]}), theirs):
        (table.to_csv if suffix == "csv" else table.to_parquet)(output, index=False)
        before = output.read_bytes()
        assert "is not a table as" in cli(*command) and output.read_bytes() == before


def test_other_commands_replace_only_their_own(cli, tmp_path):
    for name, command in [
        ("labels.csv", ["fit-states", "a.csv", "b.csv"]),
        ("theirs.onnx", ["export", "compact"]),
        ("theirs.safetensors", ["export", "compact"]),
    ]:
        (tmp_path / name).write_text("image,AU01\n")
        assert "exists, and is not" in cli(*command, "-o", tmp_path / name)
    assert [cli("export", "compact", "-o", tmp_path / "ours.safetensors") for _ in range(2)] == [0, 0]


def test_a_table_with_failed_inputs_keeps_the_earlier_one(cli, inputs, tmp_path):
    options = ["--detector", "none", "-o", output := tmp_path / "o.csv"]
    assert cli("predict", inputs / "a.png", inputs / "c.png", *options) == 0
    earlier = output.read_bytes()
    assert [cli("predict", inputs / "a.png", tmp_path / "gone.png", *options) for _ in range(2)] == [1, 1]
    assert [path.read_bytes() for path in tmp_path.glob("*.bak*")] == [earlier] and len(read(output)) == 1
    output.write_bytes(earlier[:-200])
    with pytest.raises(OccawareError, match="within a row"):
        require_finished(output)


def test_a_damaged_export_is_made_again(tmp_path, photo, monkeypatch):
    (checkpoint := tmp_path / "a.ckpt").write_text("stands for a checkpoint")
    model, made = (WEIGHTS / "compact.onnx").read_bytes(), []
    monkeypatch.setattr(exports, "_export", lambda _, output: made.append(output.write_bytes(model)))
    path = exports.exported_model(checkpoint)
    for damaged in (model[:1000], model[:-9000] + bytes(4096) + model[-4904:]):
        path.write_bytes(damaged)
        assert exports.exported_model(checkpoint).read_bytes() == model
    assert Analyzer(checkpoint).analyze(photo)["success"].all() and len(made) == 3


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_has_a_total_and_the_time_left(monkeypatch, is_terminal):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(job_progress, "_LOG_EVERY", 0)
    progress = job_progress.JobProgress([100, 300], Record())
    progress.show(Mark(1))
    if is_terminal:
        progress._bar.refresh()
    progress.close()
    said = screen.getvalue()
    assert "25%" in said and "1 of 2 inputs" in said and " left" in said and ("\r" in said) == is_terminal


def test_the_settings_are_recorded_by_name_beside_the_table(cli, photo, tmp_path):
    write_image(tmp_path / "a.png", photo)
    assert cli("predict", tmp_path / "a.png", "-o", tmp_path / "o.csv", "--detector", "none") == 0
    assert read_settings(tmp_path / "o.csv").items() >= {"model": "compact", "detector": "none"}.items()


def test_a_thread_that_nobody_closed_is_stopped_before_the_exit():
    program = """
from occaware.analysis.prefetch import Prefetcher
def endless():
    try:
        while True:
            yield
    finally:
        print("closed")
next(iter(Prefetcher(endless(), 1)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "closed\n"
