"""Steady answers in video: a causal moving average and hysteresis, per face, measured in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from occaware.analysis.answers import Answers
from occaware.core.arrays import Array, ArrayBatch
from occaware.core.calibration import MIN_RELIABILITY, sigmoid
from occaware.core.decision import Decisions
from occaware.core.spec import ModelSpec

_TICKS = 1_000_000  # a second; whole numbers, so that no result depends on where a piece begins
_MEMORY = 1.0  # seconds
_WINDOW, _POSE_WINDOW, _SPEECH_WINDOW = 0.24, 0.16, 0.1  # seconds
_EYES_CLOSED, _SPEECH = ("AU43", "AU45"), ("AU25", "AU26")
_MARGIN = 0.6  # log odds past its threshold at which an answer changes
_HIDDEN, _CLEAR = 0.3, 0.85  # reliabilities that withdraw an answer at once, and bring it back at once
_WAIT = 0.6  # seconds of enough reliability that also bring it back
_LASTING = 0.5  # seconds; eyes that close for less have only blinked


@dataclass(frozen=True, eq=False)
class _Readings(ArrayBatch):
    ids: Array
    ticks: Array
    fitted: Array
    raw: Decisions
    given: Array  # (n, AUs): the `above_threshold` that was given, or NaN for a new row


class _Timeline:
    """All faces' rows on one axis, face after face. A row's value holds since the row before it."""

    def __init__(self, ids: Array, ticks: Array) -> None:
        """The rows are in order of id, then time."""
        gaps, memory = np.diff(ticks, prepend=0), round(_MEMORY * _TICKS)
        self.starts = (np.diff(ids, prepend=-1) != 0) | (gaps > memory)
        self._spans = np.where(self.starts, memory, gaps.clip(1))
        self._ends = self._spans.cumsum()

    def mean(self, values: Array, seconds: float, weights: Array | None = None) -> Array:
        """Of (n, k) values, over the last `seconds`."""
        if weights is not None:
            return np.asarray(self.mean(values * weights, seconds) / self.mean(weights, seconds))
        window = round(seconds * _TICKS)
        totals = (values * self._spans[:, None].astype(float)).cumsum(0)
        first = np.searchsorted(self._ends, self._ends - window, "right")
        part = self._ends[first] - (self._ends - window)
        return np.asarray((totals - totals[first] + values[first] * part[:, None]) / window)

    def lowest(self, values: Array, seconds: float) -> Array:
        """Of (n, k) values, since the last row that is `seconds` old."""
        rows, lowest = np.arange(len(values)), values
        first = np.searchsorted(self._ends, self._ends - round(seconds * _TICKS), "right") - 1
        first = np.maximum(first, self.latest(self.starts[:, None])[:, 0])
        for back in range(1, (rows - first).max() + 1):
            lowest = np.minimum(lowest, values[np.maximum(rows - back, first)])
        return lowest

    def latest(self, events: Array) -> Array:
        """For (n, k) events, the row of the last one so far, or -1."""
        return np.maximum.accumulate(np.where(events, np.arange(len(events))[:, None], -1))

    def seconds_since(self, rows: Array) -> Array:
        return np.where(rows < 0, np.inf, (self._ends[:, None] - self._ends[rows]) / _TICKS)


class Steadier:
    """For the pieces of one video, in order. A face's first row stays as a photo of it would be."""

    def __init__(self, spec: ModelSpec) -> None:
        assert spec.calibration is not None
        self._eyes, self._speech = np.isin(spec.aus, _EYES_CLOSED), np.isin(spec.aus, _SPEECH)
        self._thresholds = spec.calibration.thresholds[0]
        log_odds = 2 * np.arctanh((2 * self._thresholds - 1).clip(-0.999999, 0.999999))
        self._off, self._on = sigmoid(log_odds - _MARGIN), sigmoid(log_odds + _MARGIN)
        self._recent: _Readings | None = None

    def snapshot(self) -> dict[str, Array]:
        return {} if self._recent is None else self._recent.to_arrays("recent")

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._recent = _Readings.from_arrays(snapshot, "recent") if "recent.ids" in snapshot else None

    def __call__(self, answers: Answers) -> Answers:
        if answers.found is None or answers.decisions is None:
            return answers
        ticks = np.array([round(frame.seconds * _TICKS) for frame in answers.frames]).repeat(answers.counts)
        unknown = np.full(answers.decisions.probabilities.shape, np.nan)
        rows = _Readings(answers.found.ids, ticks, answers.found.fitted, answers.decisions, unknown)
        if self._recent is not None:
            rows = _Readings.concatenate([self._recent, rows])
        order = rows.ids.argsort(kind="stable")
        rows, new = rows[order], order.argsort()[-len(ticks) :]
        timeline = _Timeline(rows.ids, rows.ticks)
        steady = self._steady(rows, timeline)
        rows.given[:] = steady.above_threshold
        self._recent = rows[rows.ticks >= ticks[-1] - _MEMORY * _TICKS]
        lasting = steady.probabilities.copy()
        lasting[:, self._eyes] = timeline.lowest(lasting[:, self._eyes], _LASTING)
        return replace(answers, decisions=steady[new], lasting_probabilities=lasting[new])

    def _steady(self, rows: _Readings, timeline: _Timeline) -> Decisions:
        raw, eyes, speech = rows.raw, self._eyes, self._speech
        weights = raw.reliability + 0.01  # a guess must not dilute what was seen
        probabilities = timeline.mean(raw.probabilities, _WINDOW, weights)
        probabilities[:, eyes] = raw.probabilities[:, eyes]
        intensities = timeline.mean(raw.intensities, _WINDOW, weights)
        intensities[:, speech] = timeline.mean(raw.intensities[:, speech], _SPEECH_WINDOW, weights[:, speech])
        intensities[:, eyes] = raw.intensities[:, eyes]
        return replace(
            raw,
            visibility=timeline.mean(raw.visibility, _WINDOW),
            reliability=_reliability(raw.reliability, timeline),
            probabilities=probabilities,
            above_threshold=self._above_threshold(rows, probabilities, timeline),
            intensities=intensities,
            head_pose=timeline.mean(raw.head_pose, _POSE_WINDOW, rows.fitted[:, None] + 1e-4),
        )

    def _above_threshold(self, rows: _Readings, probabilities: Array, timeline: _Timeline) -> Array:
        """Near its threshold, an AU keeps the answer that it had."""
        given = ~np.isnan(rows.given)
        clear = (probabilities >= self._on) | (probabilities < self._off)
        above = np.where(given, rows.given == 1, probabilities >= self._thresholds)
        return np.take_along_axis(above, timeline.latest(given | clear | timeline.starts[:, None]), 0)


def _reliability(raw: Array, timeline: _Timeline) -> Array:
    """Once an answer is withdrawn, it stays under the limit until the view is clear, or has settled."""
    mean = np.where(raw < _HIDDEN, raw, timeline.mean(raw, _WINDOW))
    withdrawn = timeline.latest(mean < MIN_RELIABILITY)
    back = (timeline.latest(mean >= _CLEAR) > withdrawn) | (timeline.seconds_since(withdrawn) > _WAIT)
    return np.where(back, mean, np.minimum(mean, MIN_RELIABILITY - 0.01))
