"""Events that are known by how brief their movements are: blinks and speech."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from occaware.analysis.summaries.episodes import Activity
from occaware.analysis.summaries.spells import Spells
from occaware.analysis.summaries.traces import Traces
from occaware.core.arrays import Array
from occaware.core.targets import MAX_INTENSITY

BLINK_FPS, SPEECH_FPS = 15, 10  # at fewer frames a second, they fall between the frames
_LONGEST_BLINK = 0.5  # seconds; a longer closure is an episode of AU43
_BLINK_OVER_NOISE, _BLINK_RISE = 10, (0.8, 4)  # times the median flicker, kept within these log odds
_LOWEST_LOGIT = -8  # below this, the table's four decimals make steps of their own
_SHARE_OF_USUAL_BLINK, _SHARE_FOR_CLOSURE, _FEW_BLINKS = 0.5, 0.8, 3
_LEAST_CLOSURE, _HOLD_OF_CLOSURE = 2.0, 0.7  # log odds above rest; the share at which it ends
_LONGEST_SYLLABLE, _PAUSE, _SHORTEST_SPEECH = 0.3, 0.7, 0.5  # seconds
_TURN, _TURNS = 0.8, 3  # FACS steps of AU25 and AU26 together; how many make speech


def is_fast_enough(step: Array, fps: float) -> Array:
    """With a margin, since `--fps 15` may take every second frame of 29.97."""
    return np.asarray(step <= 1.05 / fps)


def _fleeting(traces: Traces, values: Array, seconds: float, fps: float) -> Array:
    """(n,) what a running median takes away: peaks and dips that are briefer than `seconds`."""
    result = np.full(len(traces), np.nan, np.float32)
    steps = traces.people["step"].to_numpy()
    for person in np.flatnonzero(is_fast_enough(steps, fps)):
        first, end = traces.bounds[person : person + 2]
        rows = first + np.flatnonzero(~np.isnan(values[first:end]))
        width = 2 * round(seconds / steps[person]) + 1
        if len(rows) >= width:
            windows = sliding_window_view(np.pad(values[rows], width // 2, "reflect"), width)
            result[rows] = values[rows] - np.sort(windows)[:, width // 2]
    return result


def find_closures(traces: Traces, lids: Activity) -> tuple[Spells, Array, Spells]:
    """From AU43: the blinks, the rows in which one could have been seen, and the longer closures."""
    spike = _fleeting(traces, lids.rise, _LONGEST_BLINK, BLINK_FPS)
    told = ~np.isnan(spike)
    noise = traces.per_person(np.median, np.abs(spike), 0)
    least = (_BLINK_OVER_NOISE * noise).clip(*_BLINK_RISE)[traces.person]
    spike = np.minimum(spike, traces["AU43_logit"] - _LOWEST_LOGIT)
    blinks = Spells.where(traces, spike >= least / 2)
    # A closure at the edge of what was seen may have been a long one.
    before, after = blinks.first - 1, (blinks.last + 1) % max(len(traces), 1)
    blinks = blinks[traces.joined[blinks.first] & traces.joined[after] & told[before] & told[after]]
    blinks = blinks[(blinks.total(spike >= least) > 0) & (blinks.span < _LONGEST_BLINK)]

    # A person's blinks show what their shut eyes look like, and lids that are only lowered stay below it.
    tops, heights = blinks.highest(spike), np.full(len(traces), np.nan, np.float32)
    heights[tops] = lids.rise[tops]
    usual = traces.per_person(_usual_height, heights, 0)[traces.person]
    is_like_others = heights[tops] >= _SHARE_OF_USUAL_BLINK * usual[tops]
    blinks = blinks[np.where(np.isnan(usual[tops]), lids.is_held[tops], is_like_others)]
    shut, has_blinked = lids.rise / np.maximum(_SHARE_FOR_CLOSURE * usual, _LEAST_CLOSURE), ~np.isnan(usual)
    closures = Spells.where(traces, np.where(has_blinked, shut >= _HOLD_OF_CLOSURE, lids.is_held))
    is_shut = np.where(has_blinked, shut >= 1, lids.is_clear)
    closures = closures[(closures.span >= _LONGEST_BLINK) & (closures.mean(is_shut) >= 0.5)]
    return blinks[blinks.total(closures.rows) == 0], told, closures


def _usual_height(heights: Array) -> float:
    return float(np.quantile(heights, 0.75)) if len(heights) >= _FEW_BLINKS else np.nan


def mouth_opening(traces: Traces) -> Array:
    """(n,) 0 to 10."""
    lips, jaw = (traces.intensity_or_probability(au, MAX_INTENSITY) for au in ("AU25", "AU26"))
    return np.asarray(lips + np.nan_to_num(jaw))


def find_speech(traces: Traces) -> tuple[Spells, Array]:
    """Spells in which the mouth opens and closes by turns, and the rows in which that could be seen."""
    swing = _fleeting(traces, mouth_opening(traces), _LONGEST_SYLLABLE, SPEECH_FPS)
    told, is_moving, begins_turn = ~np.isnan(swing), *np.zeros((2, len(traces)), bool)
    for way in (swing, -swing):
        turns = Spells.where(traces, way >= _TURN / 3)
        turns = turns[turns.total(way >= _TURN) > 0]
        is_moving |= turns.rows
        begins_turn[turns.first] = True
    speech = Spells.where(traces, is_moving).bridged(_PAUSE, told)
    return speech[(speech.total(begins_turn) >= _TURNS) & (speech.span >= _SHORTEST_SPEECH)], told
