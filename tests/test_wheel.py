import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv

from PIL import Image

from tests.support import ROOT, TINY


def test_the_installed_wheel_works_from_an_unrelated_folder(photo, tmp_path):
    source, environment, work = tmp_path / "source", tmp_path / "venv", tmp_path / "é a=b (1)"
    for name in ("occaware", "conf"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source], check=True)
    venv.create(environment)
    subprocess.run(
        [*pip, "--python", environment, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True
    )
    shutil.rmtree(source)
    # Borrows the dependencies, but not the link to the checkout, which sits in a .pth file.
    next(environment.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        site.getsitepackages()[0]
    )

    (work / "mine/experiment").mkdir(parents=True)
    (work / "mine/experiment/small.yaml").write_text(
        "# @package _global_\ndefaults:\n  - occlusion_aware\nmodel:\n  share_eyes: true\n"
    )
    Image.fromarray(photo).save(work / "a.jpg")

    def occaware(*arguments):
        command = [environment / "bin/occaware", *arguments]
        done = subprocess.run(
            command, cwd=work, env=os.environ | {"PYTHONPATH": ""}, capture_output=True, text=True
        )
        assert done.returncode == 0 and "warn" not in done.stderr.lower(), done.stderr

    occaware("predict", "a.jpg", "-o", "out.csv", "--detector", "cascade")
    occaware("report", "out.csv", "-o", "report.html")
    occaware("train", "--config-dir", "mine", "experiment=small", *TINY, "recipe.epochs=1", "run_dir=run")
    assert "share_eyes: true" in (work / "run/config.yaml").read_text(encoding="utf-8")
    assert "Face 0" in (work / "report.html").read_text(encoding="utf-8")


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("occaware/**/*.py")}
    assert set(listed) == found | {"occaware.conf"}
