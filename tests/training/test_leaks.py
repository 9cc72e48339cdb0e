import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from occaware.data.seen import Seen, Traces, name_hashes
from occaware.models.checkpoint import load_checkpoint, save_checkpoint
from occaware.training.evaluation.leaks import seen_by
from tests.support import TINY, metrics_of


def traces(folder, rows):
    """From (image, its content, subject)."""
    folder.mkdir()
    for image, content, _ in rows:
        (folder / image).write_text(content)
    return Traces.of(pd.DataFrame(rows, columns=["image", "content", "subject"], dtype="str"), folder)


def test_a_person_is_recognised_by_name_or_by_any_picture(tmp_path):
    rows = [("1.jpg", "a", "Ann"), ("2.jpg", "b", None), ("4.jpg", "d", None), ("3.jpg", "c", "Cy")]
    record = Seen.of(traces(tmp_path / "a", rows), pd.Series(["train"] * 3 + ["test"])).trained
    cases = {
        ("5.jpg", "new", "ANN"): True,
        ("renamed.jpg", "b", "x"): True,
        ("6.jpg", "another of x", "x"): True,
        ("7.jpg", "an occluded copy", "4.jpg"): True,
        ("2.jpg", "another set's second picture", None): False,
        ("3.jpg", "c", "Cy"): False,
    }
    assert traces(tmp_path / "b", list(cases)).found_in(record).tolist() == list(cases.values())


@pytest.fixture
def evaluate(cli, faces, tmp_path):
    """On the training data under other splits. Gives the people who were scored, or the error."""

    def run(checkpoint, tested, *settings):
        table = pd.read_csv(faces.root / "manifest.csv").copy()
        split = np.where(table["subject"].isin(tested), "test", "train")
        table.assign(image=f"{faces.root}/" + table["image"], split=split).to_csv(
            tmp_path / "m.csv", index=False
        )
        data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}", "occlusion.test=[clean]"]
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        error = cli("evaluate", f"ckpt={checkpoint}", *data, *settings, f"run_dir={tmp_path / 'run'}")
        return error or set(pd.read_csv(tmp_path / "run/predictions.csv")["person"])

    return run


def one_of_each(faces):
    return faces.table.groupby("split")["subject"].first()[["train", "val", "test"]].tolist()


def test_people_that_the_model_saw_are_not_scored(evaluate, trained, faces, tmp_path):
    train, val, test = one_of_each(faces)
    assert evaluate(trained / "best.ckpt", [train, val, test]) == {test}
    assert "2 of the 3 people" in (tmp_path / "run/summary.txt").read_text(encoding="utf-8")
    assert "2 of the 2 people" in evaluate(trained / "last.ckpt", [train, val])
    assert evaluate(trained / "best.ckpt", [train], "seen_people=keep") == {train}
    assert "too good" in metrics_of(tmp_path / "run")["leak_notes"][0]


def test_a_fine_tuned_model_is_not_tested_on_its_parents_people(cli, trained, faces, tmp_path):
    table = pd.read_csv(faces.root / "manifest.csv").copy()
    split = np.where(table["subject"] == one_of_each(faces)[0], "test", "train")
    table.assign(image=f"{faces.root}/" + table["image"], split=split).to_csv(tmp_path / "m.csv", index=False)
    data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}", f"run_dir={tmp_path / 'run'}"]
    assert "1 of the 1 people" in cli("train", *TINY, f"init_from={trained / 'best.ckpt'}", *data)


def test_the_record_is_hashes_and_stays_out_of_exports(cli, trained, tmp_path):
    assert b"drawn_00" not in (trained / "best.ckpt").read_bytes()
    assert len(torch.load(trained / "best.ckpt")["seen"]["trained"]) == 16 + 80
    assert cli("export", trained / "best.ckpt", "-o", tmp_path / "m.safetensors") == 0
    assert seen_by(load_checkpoint(tmp_path / "m.safetensors"), "m") == (None, [])


def test_a_checkpoint_without_a_record_gets_one_from_its_run(trained, faces, tmp_path):
    checkpoint = load_checkpoint(trained / "best.ckpt")
    save_checkpoint(path := tmp_path / "best.ckpt", old := replace(checkpoint, seen=None))
    seen, (note,) = seen_by(old, str(path))
    assert np.array_equal(seen.trained, checkpoint.seen.trained) and "if it was edited" in note

    # Its run tested another person than today's split does, as after an edit of the data.
    train, _, _ = one_of_each(faces)
    faces.table.query("subject == @train").to_csv(tmp_path / "predictions.csv")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(old.job))
    seen, notes = seen_by(old, str(path))
    known = Traces.of(faces.table, faces.root).found_in(np.union1d(seen.trained, seen.tuned))
    assert set(faces.table["subject"][~known]) == {train} and not notes

    old.job["data"] |= {"format": "manifest", "path": "/no/where.csv"}
    seen, (note,) = seen_by(old, str(path))
    assert seen is None and "training people may be scored" in note


def test_an_old_checkpoint_of_a_set_that_is_now_split_anew_may_have_seen_anyone(trained, tmp_path):
    for subject in ("SN001", "SN013", "SN025"):
        for name in (f"Images/{subject}/A/000.jpg", f"Labels/{subject}/A/AU4.txt"):
            (tmp_path / name).parent.mkdir(parents=True)
            (tmp_path / name).write_text("000.jpg 3\n")
    old = replace(load_checkpoint(trained / "best.ckpt"), seen=None)
    old.job["data"] |= {"format": "disfa_plus", "path": str(tmp_path), "fold": 2}
    seen, _ = seen_by(old, str(trained / "best.ckpt"))
    assert np.isin(name_hashes(["SN013", "SN025"]), seen.trained).all()
