"""The other commands, as whole processes, on a small and a large input."""

import numpy as np
import pandas as pd

from benchmarks.measuring import OCCAWARE, process, tiled_video
from occaware import Analyzer


def run(material, scratch, options):
    def show(name, *arguments):
        print("{}: {:.1f} s, {:.0f} MB".format(name, *process(*OCCAWARE, *arguments)))

    show("--help", "--help")
    lecture = tiled_video(material, scratch / "lecture.mp4", 60, 6, 5)
    show("predict, 2 s of 30 faces", "predict", lecture, "-o", scratch / "a.csv")
    table = Analyzer(fps=5).analyze(lecture)
    hour = pd.concat([table] * 1800, ignore_index=True)
    hour["timestamp"] += np.arange(len(hour)) // len(table) * 2
    hour.to_parquet(scratch / "hour.parquet")
    show("report, 2 s of 30 faces", "report", scratch / "a.csv", "-o", scratch / "a.html")
    show(
        "report, an hour of 30 faces at --fps 5", "report", scratch / "hour.parquet", "-o", scratch / "b.html"
    )
    show("part-importance, 51 pairs", "part-importance", material / "data/london", "-o", scratch / "c.html")
    show("export", "export", "compact", "-o", scratch / "model.onnx")
