"""What the figures of a recording share: their look, and time along the bottom."""

import io
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from occaware.core.arrays import Array
from occaware.core.facs import AU_NAMES
from occaware.reports.figures import literal

WIDTH, FONT = 10.0, 9  # inches, points
UNKNOWN, INK = "#d9d9d9", "#1d2430"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, SKY, GREEN, ORANGE, RED, PINK = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7"
_LEFT, _RIGHT, _TOP, _BOTTOM = 2.1, 1.45, 0.3, 0.5  # inches
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_TICKS, _CLOCK_FROM = 10, 120


class NotebookFigure(Figure):
    """Shows in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def in_words(name: str) -> str:
    """Of an AU or another event."""
    if name.startswith("hidden_"):
        name = f"{name.removeprefix('hidden_')} hidden"
    return (
        f"{name} {AU_NAMES.get(name, '')}".strip()
        if name.startswith("AU")
        else name.replace("_", " ").capitalize()
    )


def _clock(seconds: float, with_hours: bool) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}" if with_hours else f"{minutes}:{rest:02d}"


@dataclass(frozen=True)
class TimeAxis:
    """Equal bins, each of a whole number of frames, so that none falls between two."""

    start: float
    end: float
    width: float
    phases: pd.DataFrame | None  # start, end, label

    @classmethod
    def over(cls, start: float, end: float, step: float, bins: int, phases: pd.DataFrame | None) -> Self:
        frames = math.ceil((end - start) / step / bins)
        return cls(start, end, step * frames, phases)

    @property
    def count(self) -> int:
        return max(1, round((self.end - self.start) / self.width))

    @property
    def edges(self) -> Array:
        return np.linspace(self.start, self.end, self.count + 1)

    def bin_of(self, middles: Array) -> Array:
        return (np.searchsorted(self.edges, middles) - 1).clip(0, self.count - 1)

    def panels(self, *heights: float, gap: float = 0.15) -> tuple[Figure, list[Axes]]:
        """Of these heights in inches, from the top. Fixed margins line figures up, and are quick."""
        total = _TOP + sum(heights) + gap * (len(heights) - 1) + _BOTTOM
        figure, axes, top = NotebookFigure((WIDTH, total)), [], total - _TOP
        for i, height in enumerate(heights):
            place = (_LEFT / WIDTH, (top - height) / total, 1 - (_LEFT + _RIGHT) / WIDTH, height / total)
            axes.append(figure.add_axes(place))
            self.apply(axes[-1], is_top=i == 0, is_bottom=i == len(heights) - 1)
            top -= height + gap
        return figure, axes

    def apply(self, axis: Axes, is_top: bool = True, is_bottom: bool = True) -> None:
        axis.set_xlim(self.start, self.end)
        axis.spines[["top", "right"]].set_visible(False)
        axis.tick_params(labelsize=FONT)
        span, in_seconds = self.end - self.start, self.end < _CLOCK_FROM or self.end - self.start < _TICKS
        if is_bottom:
            every = next(
                (s for s in _TICK_SECONDS if span / s <= _TICKS), 3600 * math.ceil(span / 3600 / _TICKS)
            )
            axis.xaxis.set_major_locator(MultipleLocator(every))
            with_hours = self.end > 3600
            label = FuncFormatter(lambda s, _: f"{s:g}" if in_seconds else _clock(s, with_hours))
            axis.xaxis.set_major_formatter(label)
            unit = "s" if in_seconds else "h:min:s" if with_hours else "min:s"
            axis.set_xlabel(f"Time ({unit})", size=FONT)
        else:
            axis.set_xticks([])
        if self.phases is not None:
            self._mark_phases(axis, self.phases, is_top)

    def _mark_phases(self, axis: Axes, phases: pd.DataFrame, with_labels: bool) -> None:
        place = axis.get_xaxis_transform()
        axis.vlines(np.unique(phases[["start", "end"]]), 0, 1, INK, ":", lw=0.7, transform=place, zorder=5)
        for start, end, label in (
            phases[["start", "end", "label"]].itertuples(index=False) if with_labels else ()
        ):
            start, end = max(start, self.start), min(end, self.end)
            room = int(95 * (end - start) / (self.end - self.start))  # letters
            if room >= min(len(label), 4):
                text = label if len(label) <= room else label[: room - 1] + "…"
                axis.text(
                    (start + end) / 2,
                    1.01,
                    literal(text),
                    size=FONT,
                    ha="center",
                    va="bottom",
                    transform=place,
                )


def name_rows(axis: Axes, names: list[str]) -> None:
    """Row i spans y from i to i + 1, downwards."""
    axis.set_ylim(len(names), 0)
    axis.set_yticks([])  # ticks take several times as long to draw as text
    for row, name in enumerate(names):
        axis.text(
            -0.01, row + 0.5, name, size=FONT, ha="right", va="center", transform=axis.get_yaxis_transform()
        )


def legend_beside(axis: Axes, **options: Any) -> None:
    options = {"bbox_to_anchor": (1.01, 1), "borderaxespad": 0, "handlelength": 1.2} | options
    axis.legend(loc="upper left", frameon=False, fontsize=FONT, **options)
