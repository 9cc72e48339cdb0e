"""The commands that read predictions tables."""

import argparse
from collections.abc import Callable

from occaware.cli.arguments import path, require_page


def add_commands(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    report = command("report", "make one HTML page from predictions", "an .html file")
    report.add_argument("predictions", type=path)
    report.set_defaults(run=_report)


def _report(args: argparse.Namespace) -> None:
    from occaware.reports.lecture import report

    require_page(args.output)
    report(args.predictions, args.output)
