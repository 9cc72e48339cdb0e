"""The other commands, as whole processes, on small inputs. `benchmarks.events` has an hour's table."""

from benchmarks.measuring import OCCAWARE, process, tiled_video


def run(material, scratch, options):
    def show(name, *arguments):
        print("{}: {:.1f} s, {:.0f} MB".format(name, *process(*OCCAWARE, *arguments)))

    show("--help", "--help")
    lecture = tiled_video(material, scratch / "lecture.mp4", 60, 6, 5)
    show("predict, 2 s of 30 faces", "predict", lecture, "-o", scratch / "a.csv")
    show("summarize, 2 s of 30 faces", "summarize", scratch / "a.csv", "-o", scratch / "summary")
    show("report, 2 s of 30 faces", "report", scratch / "a.csv", "-o", scratch / "a.html")
    show("part-importance, 51 pairs", "part-importance", material / "data/london", "-o", scratch / "c.html")
    show("export", "export", "compact", "-o", scratch / "model.onnx")
