"""python -m benchmarks MATERIAL [NAME...] [--peer PYTHON] [--sets FOLDER]"""

import argparse
import importlib
import tempfile
from pathlib import Path

NAMES = ("analysis", "inputs", "detection", "commands", "traces", "training", "motion", "scale", "accuracy")

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("material", type=Path, help="the folder with data/ and models/; see docs/results.md")
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)} (default: all)")
parser.add_argument("--peer", help="a Python that has mediapipe 0.10.21")
parser.add_argument("--sets", type=Path, help="the folder with the human-labelled sets, such as crowds/")
arguments = parser.parse_args()
material = arguments.material.resolve()
for name in arguments.names or NAMES:
    print(f"\n# {name}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        importlib.import_module(f"benchmarks.{name}").run(material, Path(scratch), arguments)
