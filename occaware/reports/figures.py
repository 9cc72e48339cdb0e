"""Plots that several reports use."""

import math
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from occaware.reports.page import Block, picture_of


def panels(count: int, columns: int, height: float = 3.0, **shared: Any) -> tuple[Figure, list[Any]]:
    rows = math.ceil(count / columns)
    figure = Figure((11, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def literal(text: object) -> str:
    """Matplotlib would read a user's dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def draw_lines(axis: Any, table: pd.DataFrame, title: str, marker: str = "o") -> None:
    """One line per column, against the index."""
    for name in table.columns:
        known = table[name].dropna()
        axis.plot(known.index, known, marker=marker, markersize=3, label=literal(name))
    axis.set(title=literal(title), xlabel=table.index.name)
    axis.grid(alpha=0.3)


def draw_bars(axis: Any, table: pd.DataFrame, title: str) -> None:
    """One group per row, and one bar per column."""
    table.rename(index=literal, columns=literal).plot.bar(ax=axis, rot=0, width=0.82, legend=False)
    axis.set(title=literal(title), xlabel="", ylim=(0, 1.02))


def add_legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=min(6, len(labels)), frameon=False)


def history_block(history: list[dict[str, float]]) -> Block:
    table = pd.DataFrame(history).set_index("epoch")
    figure, axes = panels(len(table.columns), len(table.columns), 2.6)
    for axis, name in zip(axes, table.columns, strict=True):
        draw_lines(axis, table[[name]], name)
    return Block("Training curves", picture=picture_of(figure))
