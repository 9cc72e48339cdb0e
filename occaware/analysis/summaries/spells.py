"""Stretches of consecutive rows of one person, which never run through time that was not seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from occaware.analysis.summaries.traces import Traces
from occaware.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Spells:
    """In order, and not overlapping."""

    traces: Traces
    first: Array  # (spells,) rows
    last: Array  # (spells,) rows, included

    @classmethod
    def where(cls, traces: Traces, holds: Array) -> Self:
        carries_on = holds & np.roll(holds, 1) & traces.joined
        return cls(
            traces, np.flatnonzero(holds & ~carries_on), np.flatnonzero(holds & ~np.roll(carries_on, -1))
        )

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, kept: Array) -> Self:
        return type(self)(self.traces, self.first[kept], self.last[kept])

    @property
    def onset(self) -> Array:
        return np.asarray(self.traces.seconds[self.first])

    @property
    def offset(self) -> Array:
        """When its last frame ends."""
        return np.asarray(self.traces.seconds[self.last] + self.traces.duration[self.last])

    @property
    def span(self) -> Array:
        """Seconds from its first frame to its last: it lasted at least so long, at any frame rate."""
        return np.asarray(self.traces.seconds[self.last] - self.onset + 1e-4)

    @cached_property
    def rows(self) -> Array:
        """(n,) whether each row is in a spell."""
        changes = np.zeros(len(self.traces) + 1, np.int8)
        changes[self.first] += 1
        changes[self.last + 1] -= 1
        return np.asarray(changes.cumsum(dtype=np.int8)[:-1] > 0)

    def total(self, values: Array) -> Array:
        """(spells,) sums of (n,) values."""
        return np.asarray(np.add.reduceat(values[self.rows].astype(float), self._starts))

    def mean(self, values: Array) -> Array:
        return np.asarray(self.total(values) / (self.last - self.first + 1))

    def highest(self, values: Array) -> Array:
        """(spells,) the row of each one's highest value."""
        inside = np.nan_to_num(values[self.rows], nan=-np.inf)
        tops = np.repeat(np.maximum.reduceat(inside, self._starts), self.last - self.first + 1)
        at_top = np.flatnonzero(inside == tops)
        return np.asarray(self.first + at_top[np.searchsorted(at_top, self._starts)] - self._starts)

    @property
    def _starts(self) -> Array:
        lengths = self.last - self.first + 1
        return np.asarray(lengths.cumsum() - lengths)

    def bridged(self, seconds: float, told: Array) -> Self:
        """Joins neighbours that are less than `seconds` apart, if all between them could be `told`."""
        breaks = np.cumsum(~(told & self.traces.joined))
        apart = (self.onset[1:] - self.offset[:-1] >= seconds) | (
            breaks[self.first[1:]] > breaks[self.last[:-1]]
        )
        begins, ends = np.ones((2, len(self)), bool)
        begins[1:] = ends[:-1] = apart
        return type(self)(self.traces, self.first[begins], self.last[ends])
