"""From a predictions table to its page."""

from pathlib import Path

from occaware.analysis.lecture_report import lecture_page
from occaware.analysis.table_files import read_pieces
from occaware.storage import refuse_overwriting


def report(predictions: Path, output: Path) -> None:
    refuse_overwriting([output], [predictions])
    lecture_page(read_pieces(predictions)).write(output)
    print(f"Wrote {output}")
