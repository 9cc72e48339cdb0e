"""The commands that read predictions tables."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from occaware.cli.arguments import path, require_page


def add_commands(command: Callable[[str, str, str], argparse.ArgumentParser]) -> None:
    summarize = command(
        "summarize", "find events, and figures per person", "a folder for faces.csv and events.csv"
    )
    report = command("report", "make one HTML page from predictions", "an .html file")
    for sub, run in ((summarize, _summarize), (report, _report)):
        sub.add_argument("tables", type=path, nargs="+", metavar="TABLE", help="from predict, or its shards")
        sub.add_argument(
            "--segments", type=path, metavar="FILE", help="phases or conditions: start, end, label"
        )
        sub.set_defaults(run=run)
    summarize.add_argument("--elan", action="store_true", help="also write the events as ELAN files")


@contextmanager
def _one_line_warnings() -> Iterator[None]:
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        yield


def _summarize(args: argparse.Namespace) -> None:
    from occaware.analysis.summaries.summary import summarize

    with _one_line_warnings():
        summary = summarize(args.tables, args.segments)
    summary.write(args.output, args.elan, keep=[*args.tables, *filter(None, [args.segments])])
    faces, events = len(summary.faces), len(summary.events)
    print(f"Wrote {faces:,} rows to faces.csv and {events:,} to events.csv, in {args.output}")


def _report(args: argparse.Namespace) -> None:
    from occaware.reports.lecture import report

    require_page(args.output)
    with _one_line_warnings():
        report(args.tables, args.output, args.segments)
