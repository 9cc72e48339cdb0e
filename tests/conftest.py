import os
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from skimage import data

from occaware import Analyzer
from occaware.cli.main import main
from occaware.data.manifest import read_manifest
from occaware.data.preparation import prepare
from occaware.data.synthetic.sets import drawn_faces
from tests.support import TINY

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """A cache of the tests' own, shared by the workers, and no hub."""
    base = tmp_path_factory.getbasetemp()
    os.environ["OCCAWARE_CACHE"] = str(
        (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    )
    os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    torch.set_num_threads(1)


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("OCCAWARE_TEST_DATA")):
        pytest.skip("needs real faces: set OCCAWARE_TEST_DATA")
    return Path(folder, "data")


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and returns 0 or what it exits with."""

    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["occaware", *map(str, arguments)])
            try:
                main()
            except SystemExit as stop:
                return stop.code
        return 0

    return run


@pytest.fixture(scope="session")
def drawn_manifest(isolated):
    return drawn_faces(20)


@pytest.fixture(scope="session")
def faces(drawn_manifest):
    manifest = read_manifest(drawn_manifest)
    return prepare(manifest, manifest.aus, "none")


@pytest.fixture(scope="session")
def trained(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "é a=b (1), #2"
    assert cli("train", *TINY, "group_by=[subject]", f"run_dir={folder}") == 0
    return folder


@pytest.fixture(scope="session")
def photo():
    """NASA's portrait of Eileen Collins, which installs with scikit-image."""
    return np.ascontiguousarray(data.astronaut()[20:240, 120:330])


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer(detector="cascade", landmarks=True)
