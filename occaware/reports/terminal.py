"""Tables in the terminal."""

import pandas as pd

from occaware.reports.page import Page, cell_text


def table_text(title: str, table: pd.DataFrame) -> str:
    # Not wrapped to the terminal: that would cut figures short in a log file.
    return f"{title}\n{table.map(cell_text).rename_axis(index=None, columns=None).to_string()}"


def summary(page: Page) -> str:
    tables = [table_text(b.title, b.table) for b in page.blocks if b.headline and b.table is not None]
    return "\n\n".join([page.title, *tables, *page.notes])
