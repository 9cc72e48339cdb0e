"""Comparing finished runs."""

from pathlib import Path

from occaware.evaluation.comparison import compare, find_runs
from occaware.evaluation.terminal import summary


def compare_runs(folders: list[Path], output: Path, reference: str | None = None) -> None:
    page = compare(find_runs(folders), reference)
    page.write(output)
    print(f"\n{summary(page)}\n\nComparison: {output}")
