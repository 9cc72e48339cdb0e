import errno
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
from omegaconf import OmegaConf
from timm.optim import muon

from occaware.cli import configured
from occaware.models.checkpoint import load_checkpoint
from occaware.training.muon import Float32Muon
from tests.support import TINY, finish, metrics_of


def same_weights(a, b):
    first, second = (load_checkpoint(folder / "last.ckpt").tensors for folder in (a, b))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_the_run_folder(trained):
    conditions = metrics_of(trained)["conditions"]
    assert list(conditions) == ["none", "sunglasses", "hand", "mask"]
    assert 0 < conditions["mask"]["pr_auc"]["mean"] <= 1 and "AU43" in conditions["hand"]["f1"]
    assert (
        len(pd.read_csv(trained / "predictions.csv")) == 4 * 10
        and len(metrics_of(trained)["groups"]["subject"]) == 2
    )
    assert OmegaConf.load(trained / "config.yaml").model.gate == "visibility"
    summary = (trained / "summary.txt").read_text(encoding="utf-8")
    assert "\nclean " in summary and "none" not in summary and "under 10 positives" in summary
    positives = pd.read_csv(trained / "predictions.csv").query("condition == 'mask'")["AU25_label"].sum()
    assert metrics_of(trained)["labels"]["positives"]["AU25"] == positives
    assert "drawn faces" in (trained / "report.html").read_text(encoding="utf-8")
    for name in ("best.ckpt", "last.ckpt"):
        assert torch.load(trained / name, weights_only=True)["occaware"]["format"] == 2


def test_evaluation_repeats_the_figures_from_the_checkpoint_alone(cli, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(trained / "best.ckpt", "2024_01")
    assert cli("evaluate", "ckpt=2024_01", "run_dir=again") == 0
    assert metrics_of(tmp_path / "again")["conditions"] == metrics_of(trained)["conditions"]


def test_a_finished_run_is_never_overwritten(cli, trained):
    before = {path: path.read_bytes() for path in trained.iterdir() if path.is_file()}
    assert cli("train", *TINY, "group_by=[subject]", f"run_dir={trained}") == 0
    assert "choose another run_dir" in cli("train", *TINY, "seed=1", f"run_dir={trained}")
    assert all(path.read_bytes() == content for path, content in before.items())


KILL_AT = """
import os, signal, sys
from occaware.cli.main import main
from occaware.training.gated_module import GatedModule
point, calls = sys.argv.pop(1), []
def dying(function, when):
    def wrapped(*arguments):
        if when(*arguments):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)
    return wrapped
if point == "step":
    GatedModule.loss = dying(GatedModule.loss, lambda self, *_: self.global_step == 7)
else:
    os.replace = dying(os.replace, lambda _, to: str(to).endswith("last.ckpt") and os.path.exists(to))
main()
"""


@pytest.mark.parametrize("point", ["step", "checkpoint"])
def test_a_killed_run_ends_as_an_unbroken_one(cli, trained, tmp_path, point):
    arguments = ["train", *TINY, "group_by=[subject]", f"run_dir={tmp_path}"]
    assert (
        subprocess.run([sys.executable, "-c", KILL_AT, point, *arguments], capture_output=True).returncode
        == -9
    )
    assert len(torch.load(tmp_path / "last.ckpt")["callbacks"]["Keeper"]["history"]) == 1
    assert cli(*arguments) == 0
    assert same_weights(tmp_path, trained) and metrics_of(tmp_path) == metrics_of(trained)
    assert not list(tmp_path.glob(".partial*"))


def test_a_full_disk_leaves_the_last_good_checkpoint(cli, tmp_path, monkeypatch):
    write = Path.write_bytes

    def filling(path, content):
        if (tmp_path / "last.ckpt").exists():
            write(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", filling)
    assert "No space left" in cli("train", *TINY, f"run_dir={tmp_path}")
    assert load_checkpoint(tmp_path / "last.ckpt").tensors and load_checkpoint(tmp_path / "best.ckpt").tensors


def test_a_nan_loss_stops_the_run(cli, tmp_path):
    assert "the loss is nan" in cli("train", *TINY, "recipe.learning_rate=1e30", f"run_dir={tmp_path}")
    assert not (tmp_path / "best.ckpt").exists()


def test_the_paper_recipe_stops_early_and_chooses_its_radius(cli, tmp_path):
    arguments = [
        "train",
        *TINY,
        "recipe=paper",
        "recipe.epochs=20",
        "recipe.patience=2",
        "occlusion.test=[none]",
    ]
    assert cli(*arguments, f"run_dir={tmp_path / 'a'}") == 0
    history = metrics_of(tmp_path / "a")["history"]
    scores = [epoch["val/score"] for epoch in history]
    assert len(scores) < 20 and scores.index(max(scores)) == len(scores) - 3
    last, best = (torch.load(tmp_path / "a" / name) for name in ("last.ckpt", "best.ckpt"))
    assert not torch.equal(last["tensors"]["output.weight"], best["tensors"]["output.weight"])
    group = last["optimizer_states"][0]["param_groups"][0]
    assert (group["lr"], group["rho"], group["eps"]) == (0.1, 0.95, 1e-7)
    assert last["occaware"]["architecture"]["gate"] == "sigma" and last["tensors"]["sigma_radius"] != 0.05

    # Killed before it wrote its results, and moved: it stays stopped.
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns("metrics.json"))
    assert cli(*arguments, f"run_dir={tmp_path / 'b'}") == 0
    assert metrics_of(tmp_path / "b")["history"] == history


def test_evaluating_over_shared_aus(cli, drawn_manifest, tmp_path):
    table = pd.read_csv(drawn_manifest).copy()
    table.assign(image=f"{drawn_manifest.parent}/" + table["image"], AU28=table["AU17"]).to_csv(
        tmp_path / "m.csv", index=False
    )
    data = ["data=manifest", f"data.path={tmp_path / 'm.csv'}", "split=all", "occlusion.test=[none]"]
    assert cli("evaluate", "ckpt=compact", *data, f"run_dir={tmp_path / 'run'}") == 0
    area = metrics_of(tmp_path / "run")["conditions"]["none"]["pr_auc"]
    assert area["AU28"] is None and area["AU25"] > 0.7


def test_a_face_part_model_trains_and_serves_an_au_model(cli, tmp_path):
    small = [
        "model.backbone=test_resnet",
        "model.pretrained=false",
        "data.people=20",
        "data.extra_drawn_people=3",
    ]
    assert (
        cli(
            "train",
            "experiment=face_parts",
            *small,
            "recipe.epochs=1",
            "occlusion.variants=4",
            "logger=none",
            f"run_dir={tmp_path / 'a'}",
        )
        == 0
    )
    assert 0 < metrics_of(tmp_path / "a")["conditions"]["mask"]["landmark_error"] < 0.5
    assert (
        cli(
            "train",
            *TINY,
            "recipe.epochs=1",
            f"model.face_parts={tmp_path / 'a/best.ckpt'}",
            f"run_dir={tmp_path / 'b'}",
        )
        == 0
    )
    assert (
        load_checkpoint(tmp_path / "b/best.ckpt").spec.landmark_model.architecture["backbone"]
        == "test_resnet"
    )


def test_a_sweep_has_one_offline_wandb_run_per_job_and_one_table(tmp_path):
    code, output = finish(
        "train",
        "-m",
        *TINY,
        "logger=wandb",
        "recipe.epochs=1",
        "experiment=baseline,occluded_training",
        cwd=tmp_path,
    )
    (sweep,) = (tmp_path / "runs").iterdir()
    assert code == 0 and "Mean F1 minus that of occluded_training" in output and "warn" not in output.lower()
    assert (
        len(list(sweep.glob("*/wandb/offline-run-*/*.wandb"))) == 2 and (sweep / "comparison.html").exists()
    )
    media = " ".join(str(path) for path in sweep.glob("*/wandb/offline-run-*/files/media/**/*"))
    assert "PR-AUC" in media and "Precision" in media and "Example" not in media


def test_a_comparison_pairs_only_runs_on_the_same_faces(cli, trained, tmp_path, capsys):
    for name in ("copy", "same", "other"):
        shutil.copytree(trained, tmp_path / name)
        config = OmegaConf.load(trained / "config.yaml")
        if name != "copy":
            config.name = name.replace("other", "same")
        if name == "other":
            config.init_from, config.model.hidden, config.recipe.epochs, config.data.people = "x", 1, 9, 9
        OmegaConf.save(config, tmp_path / name / "config.yaml")
    table = pd.read_csv(trained / "predictions.csv")
    table.assign(image="x" + table["image"]).to_csv(tmp_path / "other/predictions.csv", index=False)
    assert cli("compare", trained, tmp_path, tmp_path / "same", "-o", tmp_path / "c.html") == 0
    head, differences = capsys.readouterr().out.split("Mean F1 minus that of occlusion_aware\n")
    assert "4 runs" in head
    rows, note = differences.split("\n\n")[0], differences.partition("was tested on other faces")[2]
    assert (
        "same init_from=x " in head and "hidden" not in head and "hidden" in (tmp_path / "c.html").read_text()
    )
    assert "+0.000" in rows and "init_from=x" not in rows and "cannot be compared" in note


def test_muon_trains_on_a_cpu(cli, tmp_path):
    assert cli("train", *TINY, "recipe.optimizer=muon", "occlusion.test=[none]", f"run_dir={tmp_path}") == 0
    first, second = (epoch["train/loss"] for epoch in metrics_of(tmp_path)["history"])
    assert second < first


def test_our_muon_steps_as_timms_does_in_float32(monkeypatch):
    precise = partial(muon.zeropower_via_newtonschulz, dtype=torch.float32)
    results = []
    for kind in (Float32Muon, muon.Muon):
        if kind is muon.Muon:
            monkeypatch.setattr(muon, "zeropower_via_newtonschulz", precise)
        torch.manual_seed(0)
        layer = torch.nn.Conv2d(4, 8, 3).to(memory_format=torch.channels_last)
        optimizer = kind(layer.parameters(), 0.01, 0.05, momentum=0.9, nesterov=True)
        for _ in range(3):
            optimizer.zero_grad()
            layer(torch.rand(2, 4, 6, 6)).square().mean().backward()
            optimizer.step()
        results.append((layer.state_dict(), optimizer.state_dict()["state"]))
    torch.testing.assert_close(*results)


def test_two_processes_share_one_folder_and_count_each_face_once(cli, drawn_manifest, tmp_path):
    table = (
        pd.read_csv(drawn_manifest)
        .drop(columns="subject")
        .copy()
        .assign(split=["train"] * 32 + ["val"] * 33 + ["test"] * 35)
    )
    table.assign(image=str(drawn_manifest.parent) + "/" + table["image"]).to_csv(
        tmp_path / "m.csv", index=False
    )
    arguments = [
        "data=manifest",
        "data.path=m.csv",
        "recipe.epochs=1",
        "recipe.occluders=[none,mask,hand]",
        "logger=wandb",
    ]
    code, output = finish(
        "train", "-m", *TINY, *arguments, "trainer=ddp", "seed=0,1", "run_dir=sweep", cwd=tmp_path
    )
    assert code == 0, output
    runs = sorted(tmp_path.glob("sweep/occlusion_aware-*"))
    assert len(runs) == 2 and len(list(tmp_path.glob("**/offline-run-*"))) == 2
    assert (
        cli(
            "evaluate",
            f"ckpt={runs[1] / 'best.ckpt'}",
            "split=val",
            "occlusion.test=[none,mask,hand]",
            f"run_dir={tmp_path / 'one'}",
        )
        == 0
    )
    alone = [scores["pr_auc"]["mean"] for scores in metrics_of(tmp_path / "one")["conditions"].values()]
    assert metrics_of(runs[1])["history"][0]["val/score"] == pytest.approx(sum(alone) / 3, abs=1e-4)


def test_a_submitit_job_resumes_from_its_folder(tmp_path, trained):
    arguments = ["train", "-m", *TINY, "group_by=[subject]", "hydra/launcher=submitit_local", "run_dir=sweep"]
    # What a requeued job finds: its checkpoints, and no results yet.
    folder = tmp_path / "sweep" / f"occlusion_aware-seed0-{(trained / '.identity').read_text()[:6]}"
    shutil.copytree(trained, folder, ignore=shutil.ignore_patterns("metrics.json"))
    stamp = (folder / "last.ckpt").stat().st_mtime_ns
    code, output = finish(*arguments, cwd=tmp_path)
    assert code == 0, output
    assert metrics_of(folder) == metrics_of(trained) and (folder / "last.ckpt").stat().st_mtime_ns == stamp


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data=manifest", "data.path=/no/where.csv"], "no such file or folder: /no/where.csv"),
        (["data=manifest"], "needs data.path"),
        (["data.path=faces.csv"], "needs its format"),
        (["recipe.epoch=3"], "unknown option 'recipe.epoch'"),
        (["+recipe.epoch=3"], "epoch"),
        (["trainer.max_epochs=3"], "use recipe.epochs"),
        (["+trainer.max_epochs=3"], "use recipe.epochs"),
        (["trainer=ddp", "recipe.batch_size=8"], "recipe.batch_size=16"),
        (["trainer.num_nodes=2"], "MASTER_ADDR"),
        (["experiment=nope"], "occlusion_aware"),
        (["recipe.epochs=many"], "recipe.epochs"),
        (["model.gate=open"], "model.gate is 'open'"),
        (["model.backbone=hf-hub:a/b"], "not a timm model name"),
        (["group_by=[mood]"], "no column mood"),
        (["occlusion.test=[scarf]"], "'scarf'"),
        (["init_from=face_parts"], "holds a model for face_parts"),
        (["seed=0,1"], "multirun"),
    ],
)
def test_mistakes_get_one_line_before_training(cli, tmp_path, arguments, message):
    error = cli("train", *TINY, *arguments, f"run_dir={tmp_path}")
    assert message in error and "\n" not in error and not (tmp_path / "last.ckpt").exists()


def test_a_folder_with_someone_elses_files_is_refused(cli, tmp_path):
    (tmp_path / "summary.txt").write_text("mine")
    assert "has a summary.txt" in cli("train", *TINY, f"run_dir={tmp_path}")
    assert "is not empty" in cli("occlude", "data.people=20", f"output={tmp_path}")
    with configured._sole_writer(tmp_path / "new"):
        assert "another process" in cli("occlude", "data.people=20", f"output={tmp_path / 'new'}")
    assert (tmp_path / "summary.txt").read_text() == "mine"


def test_the_error_line_is_all_that_is_printed(tmp_path):
    printed = finish("train", "data=manifest", "data.path=/no/where.csv", cwd=tmp_path)
    assert printed == (1, "error: data.path: no such file or folder: /no/where.csv\n")
