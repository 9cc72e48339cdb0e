"""The manual's own commands, run as they are printed."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import ROOT, scene, write_video


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def lecture(photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_video(tmp_path / "lecture.mp4", [scene(photo, 20, 400)] * 60, rate=15)


def test_the_walkthrough_ends_in_two_figures(cli, lecture, tmp_path):
    for language, text in blocks("docs/walkthrough.md"):
        if language == "csv":
            (tmp_path / "phases.csv").write_text(text)
        elif language == "python":
            subprocess.run([sys.executable, "-W", "error", "-c", text], check=True)
        else:
            assert [cli(*shlex.split(line)[1:]) for line in text.splitlines()] == [0] * text.count("\n")
    phases = pd.read_csv("summary/faces_by_segment.csv")
    assert len(phases) == 4 and (phases["AU12_intensity"] > 1).all()
    assert "welcome" in (tmp_path / "phases.svg").read_text(encoding="utf-8")
    assert "AU12" in (tmp_path / "face_0.svg").read_text(encoding="utf-8")


def test_the_readmes_first_commands_work(cli, lecture, tmp_path):
    _, *lines = blocks("README.md")[0][1].splitlines()
    assert [cli(*shlex.split(line, comments=True)[1:]) for line in lines] == [0] * len(lines)
    assert "Face 1" in (tmp_path / "lecture.html").read_text(encoding="utf-8")


@pytest.mark.skipif("OCCAWARE_TEST_INSTALL" not in os.environ, reason="downloads: set OCCAWARE_TEST_INSTALL")
def test_the_install_for_analysis_is_small_and_gives_the_same_table(cli, lecture, tmp_path):
    for name in ("occaware", "conf"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "requirements-analysis.txt"):
        shutil.copy(ROOT / name, name)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(commands):
        return subprocess.run(["sh", "-ec", commands], env=variables, capture_output=True, text=True)

    done = run(blocks("docs/install.md")[0][1] + "analysis/bin/occaware summarize lecture.csv -o summary")
    assert done.returncode == 0, done.stderr
    files = [file for file in (tmp_path / "analysis").rglob("*") if file.is_file() and not file.is_symlink()]
    assert sum(file.stat().st_size for file in files) < 600e6
    assert cli("predict", "lecture.mp4", "-o", "full.csv") == 0
    small, full = (pd.read_csv(name).filter(regex=r"^AU\d\d$") for name in ("lecture.csv", "full.csv"))
    assert len(small) == 120 and (small - full).abs().max(axis=None) < 0.05
    assert run("analysis/bin/occaware train").stderr.startswith("error: this needs")


def test_every_link_in_the_manual_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("recipes/*.md")]
    for page in pages:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in anchors, (page.name, name, anchor)
