"""The `occaware` command. Each command imports what it needs, so that `--help` is instant."""

import argparse
import sys
import warnings

from occaware import __version__
from occaware.cli import findings
from occaware.cli.arguments import path, require_page
from occaware.cli.console import print_any_text
from occaware.cli.exits import one_line_errors, stop_on_signals

_CONFIGURED = {
    "train": "train a model: experiment=occlusion_aware data=manifest data.path=faces.csv",
    "evaluate": "evaluate a checkpoint: ckpt=runs/a/best.ckpt",
    "prepare": "align a data set's faces ahead of training: data=emotionet data.path=...",
    "occlude": "write an occluded copy of a data set: data=manifest data.path=... output=FOLDER",
    "reenact": "add pictures with exact AUs to a data set: data=... reenact.face_model=... output=FOLDER",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("occaware", description="Facial action units from partly covered faces.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, output: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.add_argument("-o", "--output", type=path, required=True, help=output)
        return sub

    def detector_option(sub: argparse.ArgumentParser) -> None:
        sub.add_argument(
            "--detector",
            choices=("yunet", "cascade", "none"),
            default="yunet",
            help="cascade: frontal, uncovered faces; none: the image is one face",
        )

    predict = command("predict", "analyse photos, folders and video", "a .csv or .parquet file")
    predict.add_argument("inputs", type=path, nargs="+", metavar="INPUT")
    predict.add_argument("--checkpoint", help="a model that you trained (default: the shipped one)")
    detector_option(predict)
    predict.add_argument("--fps", type=float, help="analyse this many frames a second (default: all)")
    predict.add_argument(
        "--rotate", type=int, choices=(0, 90, 180, 270), default=0, help="first turn each picture clockwise"
    )
    predict.add_argument("--stream", type=int, metavar="N", help="read a file's N-th video stream, from 0")
    predict.add_argument(
        "--frame-rate",
        type=float,
        metavar="N",
        help="read a folder's numbered pictures as one video, filmed at N frames a second",
    )
    predict.add_argument("--landmarks", action="store_true", help="add the 70 landmarks and their sigmas")
    predict.add_argument(
        "--format", choices=("occaware", "openface", "py-feat"), default="occaware", help="column names"
    )
    predict.add_argument(
        "--overlay",
        type=path,
        nargs="?",
        const=True,
        metavar="PATH",
        help="also draw the results: into a folder (default: beside the output), or one input into one file",
    )
    predict.add_argument("--states", type=path, help="a classroom state matrix of your own")
    predict.add_argument("--workers", type=int, help="threads (default: one per core)")
    predict.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="where the models run")
    predict.add_argument("--shard", metavar="K/N", help="take only the K-th of N shares of the files, from 0")

    findings.add_commands(command)

    states = command(
        "fit-states", "fit the classroom states to your labels", "a .csv matrix for predict --states"
    )
    states.add_argument("predictions", type=path)
    states.add_argument(
        "labels", type=path, nargs="+", help="tables with `input` or `ClipID`, and a column per state"
    )

    for name, purpose in _CONFIGURED.items():
        commands.add_parser(name, help=purpose)

    compare = command("compare", "compare finished runs", "an .html file")
    compare.add_argument("runs", type=path, nargs="+", help="run folders, or folders of them")
    compare.add_argument("--reference", help="the run that the others are measured against")

    export = command("export", "write a checkpoint as ONNX or safetensors", "an .onnx or .safetensors file")
    export.add_argument("checkpoint")
    export.add_argument("--half", action="store_true", help="store weights as float16")

    study = command(
        "part-importance", "measure how much each face part changes with expression", "an .html file"
    )
    study.add_argument(
        "pairs", type=path, help="CK+, a manifest of clips, or a table of image, subject and pose"
    )
    detector_option(study)
    return parser


def _predict(args: argparse.Namespace) -> int:
    from occaware.analysis.exports import is_exported
    from occaware.analysis.predict import Prediction, predict

    job = Prediction(**{key: value for key, value in vars(args).items() if key != "command"})
    if not is_exported(job.checkpoint):  # only a checkpoint with no export needs torch to be read
        from occaware.models.checkpoint import load_checkpoint

        if load_checkpoint(args.checkpoint).spec.task == "motion":
            from occaware.motion.predict import predict_clips

            return predict_clips(job)
    return predict(job)


def _run(args: argparse.Namespace) -> int:
    if args.command == "predict":
        with stop_on_signals():
            return _predict(args)
    if args.command in ("compare", "part-importance"):
        require_page(args.output)
    if "run" in args:
        args.run(args)
    elif args.command == "fit-states":
        from occaware.analysis.fit_states import fit_states

        fit_states(args.predictions, args.labels, args.output)
    elif args.command == "compare":
        from occaware.training.evaluation.comparison import compare_runs

        compare_runs(args.runs, args.output, args.reference)
    elif args.command == "export":
        from occaware.models.export import export

        export(args.checkpoint, args.output, args.half)
    else:
        from occaware.data.part_importance import part_importance

        part_importance(args.pairs, args.output, args.detector)
    return 0


def main(command: str | None = None) -> None:
    """`command` is given by train.py and evaluate.py, whose arguments do not name one."""
    launcher, arguments = sys.argv[:1], sys.argv[1:]
    if command is None and arguments and arguments[0] in _CONFIGURED:
        launcher, command, arguments = sys.argv[:2], arguments[0], arguments[1:]
    print_any_text()
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of broken metadata, and of sizes that we check
    with one_line_errors():
        if command is None:
            sys.exit(_run(_parser().parse_args(arguments)))
        from occaware.cli.configured import run

        run(command, arguments, launcher)
