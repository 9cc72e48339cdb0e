"""Every kind of event, with the time in which it could have been seen."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from occaware.analysis.reasons import TURNED_AWAY
from occaware.analysis.states import STATES
from occaware.analysis.summaries.episodes import Activity, resting_level
from occaware.analysis.summaries.rhythms import find_closures, find_speech, mouth_opening
from occaware.analysis.summaries.spells import Spells
from occaware.analysis.summaries.traces import ALL, Rows, Traces
from occaware.core.arrays import Array
from occaware.core.facs import PARTS, parts_needed

HIDDEN = [f"hidden_{part}" for part in PARTS]
HIDDEN_BELOW, AWAY_DEGREES = 0.5, 20
_BACK_DEGREES, _SHORTEST_LOOK, _SHORTEST_HIDING, _GLIMPSE = 15, 0.4, 0.2, 0.2
_STATE_SPREAD = 0.2
_SHUT_EYES, _SMILE = "AU43", "AU12"


@dataclass(frozen=True, eq=False)
class Events:
    """Of one kind."""

    spells: Spells
    seen: Array  # (n,) the rows in which one could have been found
    told: Array  # (n,) those of them that the rate and share are taken over
    apex: Array  # (spells,) rows
    peak: Array  # (spells,)
    during_speech: Array  # (spells,)
    is_counted: Array  # (spells,) whether it counts in the rate and share

    @classmethod
    def of(cls, spells: Spells, told: Array, values: Array) -> Self:
        apex = spells.highest(values)
        return cls(
            spells, told, told, apex, values[apex], np.zeros(len(spells), bool), np.ones(len(spells), bool)
        )

    def beside(self, speech: Spells, made_by_speech: bool) -> Self:
        """Marks those that overlap it. If speech can make them, the rate and share leave it out."""
        marked = self.spells.total(speech.rows) > 0
        left_out = marked & made_by_speech
        told = self.told & ~(speech.rows | self.spells[left_out].rows) if made_by_speech else self.told
        return type(self)(self.spells, self.seen, told, self.apex, self.peak, marked, ~left_out)


class Findings:
    """What the traces show, row by row. Tables and figures are drawn from this."""

    def __init__(self, traces: Traces) -> None:
        self.traces = traces
        activities = {au: Activity(traces, au) for au in {*traces.aus, _SHUT_EYES}}
        self.resting_probability = {au: activities[au].resting_probability for au in traces.aus}  # (people,)
        rises = {au: activity.rise for au, activity in activities.items()}
        strongest = reduce(np.fmax, rises.values())
        blinks, blinks_told, closures = find_closures(traces, activities[_SHUT_EYES])
        speech, speech_told = find_speech(traces)
        self.events: dict[str, Events] = {}
        for au in traces.aus:
            activity = activities.pop(au)
            spells = closures if au == _SHUT_EYES else activity.episodes(rises, strongest)
            self.events[au] = Events.of(spells, activity.told, traces.intensity_or_probability(au))
            if parts_needed(au) == ("mouth",):
                self.events[au] = self.events[au].beside(speech, made_by_speech=au != _SMILE)
        self.events["blink"] = Events.of(blinks, blinks_told, traces.probability(_SHUT_EYES))
        self.events["speaking"] = Events.of(speech, speech_told, mouth_opening(traces) / 2)
        self.usual_direction = {
            name: traces.per_person(np.median, traces[name], 0) for name in ("yaw", "pitch")
        }
        self.events["looking_away"] = self._looking_away()
        for name, part in zip(HIDDEN, PARTS, strict=True):
            hidden = 1 - traces[f"{part}_visibility"]
            told = ~np.isnan(hidden) & (traces.duration > 0)
            spells = Spells.where(traces, hidden > 1 - HIDDEN_BELOW).bridged(_GLIMPSE, told)
            self.events[name] = Events.of(spells[spells.span >= _SHORTEST_HIDING], told, hidden)
        self.states = {state: self._state(state, blinks) for state in STATES}

    def turn(self, angle: str, rows: Rows = ALL) -> Array:
        """Degrees of `yaw` or `pitch` from the person's usual direction."""
        return np.asarray(self.traces.of(angle, rows) - self.usual_direction[angle][self.traces.person[rows]])

    def _looking_away(self) -> Events:
        traces, degrees = self.traces, np.hypot(self.turn("yaw"), self.turn("pitch"))
        # A profile has no angles, and carries on the look that led to it.
        is_profile = np.isnan(degrees) & np.any([traces.outcome(au) == TURNED_AWAY for au in traces.aus], 0)
        spells = Spells.where(traces, (degrees >= _BACK_DEGREES) | is_profile)
        spells = spells[(spells.total(degrees >= AWAY_DEGREES) > 0) & (spells.span >= _SHORTEST_LOOK)]
        return Events.of(spells, ~np.isnan(degrees) | spells.rows, degrees)

    def _state(self, state: str, blinks: Spells) -> Array:
        """(n,) the table's score less the person's resting one, which needs no knowledge of the matrix."""
        scores = np.where(blinks.rows, np.nan, self.traces[state])
        departure = 1 - scores if state == "neutral" else scores
        departure = (
            departure
            - np.nan_to_num(resting_level(self.traces, departure, _STATE_SPREAD))[self.traces.person]
        )
        return np.asarray((1 - departure if state == "neutral" else departure).clip(0, 1), np.float16)

    def table(self) -> pd.DataFrame:
        """`events.csv`, by person and onset."""
        traces = self.traces
        rows = pd.concat(
            pd.DataFrame(
                {
                    "person": traces.person[events.spells.first],
                    "event": pd.array([name] * len(events.spells), "str"),
                    "onset": events.spells.onset.round(3),
                    "apex": traces.seconds[events.apex].round(3),
                    "offset": events.spells.offset.round(3),
                    "peak": events.peak.astype(float).round(2),
                    "during_speech": events.during_speech.astype(int),
                }
            )
            for name, events in self.events.items()
        ).sort_values(["person", "onset"], kind="stable", ignore_index=True)
        owners = traces.people.loc[rows.pop("person"), ["input", "face_id"]].reset_index(drop=True)
        return pd.concat([owners, rows], axis=1)
