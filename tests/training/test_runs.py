"""Run folders, their W&B runs and their comparison, without training."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from occaware.cli.configured import typed
from occaware.core.errors import OccawareError
from occaware.reports.page import Block, Page
from occaware.reports.results import Results
from occaware.training.dashboard import dashboard, log_results
from occaware.training.evaluation.comparison import compare
from occaware.training.evaluation.runs import find_runs
from occaware.training.jobs import AUJob
from occaware.training.run_folder import RunFolder, read_config

OLD_RUN = Path(__file__).parents[1] / "stored/run-1"


@pytest.fixture
def job(tmp_path):
    return typed(AUJob, read_config(OLD_RUN) | {"sweep_dir": str(tmp_path)})


def begun(job, cutouts):
    run = RunFolder(job, "a", "0123456789", cutouts)
    with run.claim(wait=False):
        (run.path / "last.ckpt").touch()
    return run.path


def test_other_cutouts_are_another_run(job, tmp_path):
    (cutout := tmp_path / "hand.png").write_text("one")
    first = begun(job, [cutout])
    cutout.write_text("two")
    assert begun(job, [cutout]) != first
    job.run_dir = str(first)
    with pytest.raises(OccawareError, match="other settings or data"):
        begun(job, [cutout])


def test_a_run_whose_stamp_lacks_its_cutouts_resumes_unless_they_are_newer(job, tmp_path):
    (cutout := tmp_path / "hand.png").write_text("one")
    old = begun(job, [])
    os.utime(cutout, (4e9, 4e9))
    assert RunFolder(job, "a", "0123456789", [cutout]).path != old
    os.utime(cutout, (1, 1))
    assert begun(job, [cutout]) == old == begun(job, [cutout])


def test_a_resumed_job_is_one_wandb_run_that_can_be_copied(job, tmp_path):
    job.logger.mode, ids = "offline", []
    page = Page("", blocks=[Block("F1", table=pd.DataFrame({"AU01": [0.5]}))])
    for _ in range(2):
        with dashboard(job, tmp_path, "a") as logger:
            log_results(
                logger, Results({"split": "val", "conditions": {"none": {"f1": 0.5}}}, None, page), job.logger
            )
            assert logger.experiment.summary["val/none/f1"] == 0.5
            ids.append(logger.experiment.id)
    log = sorted(tmp_path.glob("wandb/offline-run-*/*.wandb"))[-1].read_bytes()
    assert ids[0] == ids[1] and b"trainer/global_step" in log and b"artifact" not in log
    assert list(tmp_path.glob("wandb/offline-run-*/files/media/html/tables/F1*"))


def copy_of_the_old_run(folder, name="occlusion_aware", **groups):
    shutil.copytree(OLD_RUN, folder)
    settings = read_config(folder) | {"name": name}
    for group, changes in groups.items():
        settings[group] |= changes
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))


def table_of(page, title):
    return next(block.table for block in page.blocks if block.title.startswith(title))


def test_a_setting_that_an_old_run_lacks_counts_as_its_default(tmp_path):
    for follow in (True, False):
        copy_of_the_old_run(tmp_path / str(follow), recipe={"follow_parent": follow})
    runs = table_of(compare(find_runs([OLD_RUN, tmp_path])), "Means")["runs"].to_dict()
    assert runs == {
        "occlusion_aware recipe.follow_parent=True": 2,
        "occlusion_aware recipe.follow_parent=False": 1,
    }


def test_a_comparison_knows_what_each_run_trained_on_and_what_its_figures_are_worth(tmp_path):
    copy_of_the_old_run(tmp_path / "a", "hands", occlusion={"train": ["hand", "mask"]})
    copy_of_the_old_run(tmp_path / "b", "all", occlusion={"train": ["sunglasses", "hand", "mask"]})
    metrics = json.loads((path := tmp_path / "a/metrics.json").read_text())
    for condition, scores in metrics["conditions"].items():
        scores["f1"]["mean"] = 0.01 if condition == "hand" else 0.99
    path.write_text(json.dumps(metrics))
    page = compare(find_runs([OLD_RUN, tmp_path]))
    given = table_of(page, "Mean F1 minus").notna()
    assert set(given.columns[given.loc["hands"]]) == {"clean", "seen", "seen by one", "unseen"}
    assert set(given.columns[given.loc["all"]]) == {"clean", "seen", "seen by one"}
    assert "hands: mean F1 is no better than always answering 'present' (hand)." in page.notes
    labels = pd.read_csv(OLD_RUN / "predictions.csv").query("condition == 'none'")["AU25_label"]
    assert table_of(page, "Positive labels").loc["hands", "AU25"] == labels.sum()


@pytest.mark.parametrize("name", ["metrics.json", "config.yaml"])
def test_a_damaged_run_is_named(cli, tmp_path, name):
    copy_of_the_old_run(tmp_path / "a")
    (tmp_path / "a" / name).write_text("{")
    assert f"{name}: is damaged" in cli("compare", tmp_path, "-o", tmp_path / "c.html")
