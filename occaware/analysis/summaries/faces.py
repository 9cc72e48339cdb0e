"""Figures per person, each over the time in which it could be told."""

import numpy as np
import pandas as pd

from occaware.analysis.reasons import OUTCOMES
from occaware.analysis.summaries.events import HIDDEN, HIDDEN_BELOW, Events, Findings
from occaware.analysis.summaries.traces import ALL, Rows
from occaware.core.arrays import Array
from occaware.core.facs import PARTS
from occaware.core.landmarks import BOX


class Tally:
    """Sums and means over the rows of each group, such as a person or a stretch of time."""

    def __init__(self, findings: Findings, rows: Rows, groups: Array, count: int) -> None:
        """`groups` gives each of the `rows` its number, from 0 to `count` - 1."""
        self._findings, self._rows, self._groups, self._count = findings, rows, groups, count
        self._duration = findings.traces.duration[rows]
        self._weights = np.where(self._duration > 0, self._duration, 1)  # a photo counts once

    def _sum(self, values: Array) -> Array:
        return np.bincount(self._groups, values, self._count)

    def frames(self) -> Array:
        return np.bincount(self._groups, minlength=self._count)

    def seconds(self, where: Array | None = None) -> Array:
        return self._sum(self._duration if where is None else self._duration * where[self._rows])

    def mean(self, values: Array) -> Array:
        """Of one value for each of its rows, over the time in which they are not NaN."""
        known = ~np.isnan(values)
        return _ratio(self._sum(np.where(known, values, 0) * self._weights), self._sum(known * self._weights))

    def share(self, events: Events) -> Array:
        told = self._duration * events.told[self._rows]
        return _ratio(self._sum(told * events.spells.rows[self._rows]), self._sum(told))

    def rate(self, events: Events) -> Array:
        """Onsets a minute."""
        onsets = np.zeros(len(events.told), bool)
        onsets[events.spells.first[events.is_counted]] = True
        return _ratio(60 * self._sum(onsets[self._rows]), self.seconds(events.told))

    def outcomes(self) -> dict[str, Array]:
        """The share of all AUs that was answered, and that was not for each reason. They sum to 1."""
        traces, counts = self._findings.traces, np.zeros((len(OUTCOMES), len(self._groups)), np.int8)
        for outcome in (traces.outcome(au)[self._rows] for au in traces.aus):
            counts += outcome == np.arange(len(OUTCOMES))[:, None]
        sums = [self._sum(count * self._weights) for count in counts]
        return {name: _ratio(total, np.sum(sums, 0)) for name, total in zip(OUTCOMES, sums, strict=True)}

    def hidden(self) -> dict[str, Array]:
        visibility = (self._findings.traces.of(f"{part}_visibility", self._rows) for part in PARTS)
        return {
            name: self.mean(np.where(np.isnan(seen), np.nan, seen < HIDDEN_BELOW))
            for name, seen in zip(HIDDEN, visibility, strict=True)
        }


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def face_figures(findings: Findings, rows: Rows = ALL) -> pd.DataFrame:
    """`faces.csv`, from these rows. Resting levels and events are those of the whole recording."""
    traces, events = findings.traces, findings.events
    person, count = traces.person[rows], len(traces.people)
    tally, is_video = Tally(findings, rows, person, count), traces.people["step"].notna().to_numpy()
    times = pd.DataFrame({"start": traces.seconds[rows], "end": (traces.seconds + traces.duration)[rows]})
    seen = times.groupby(person).agg({"start": "min", "end": "max"}).reindex(range(count))
    columns = {
        "frames": tally.frames(),
        "first_seen": seen["start"].where(is_video),
        "last_seen": seen["end"].where(is_video),
        "seconds_seen": np.where(is_video, tally.seconds(), np.nan),
        **tally.outcomes(),
        **tally.hidden(),
        **{name: tally.mean(traces.of(name, rows)).round(1) for name in (*BOX, "yaw", "pitch")},
        "blink_rate": tally.rate(events["blink"]),
        "speaking": tally.share(events["speaking"]),
        "looking_away": tally.share(events["looking_away"]),
    }
    for au in traces.aus:
        columns |= {
            f"{au}_seconds": np.where(is_video, tally.seconds(events[au].told), np.nan),
            f"{au}_rate": tally.rate(events[au]),
            f"{au}_share": tally.share(events[au]),
            f"{au}_intensity": tally.mean(traces.of(f"{au}_intensity", rows)).round(2),
            f"{au}_present": tally.mean(traces.of(f"{au}_present", rows)),
            f"{au}_rest": findings.resting_probability[au].astype(float),
        }
    columns |= {state: tally.mean(scores[rows]) for state, scores in findings.states.items()}
    return pd.concat([traces.people[["input", "face_id"]], pd.DataFrame(columns).round(3)], axis=1)
