"""AU episodes, measured from each person's own resting level.

Changes are taken in log odds, where the build of a face is an offset, and noise is much the same at
every level.
"""

from collections.abc import Mapping

import numpy as np

from occaware.analysis.summaries.spells import Spells
from occaware.analysis.summaries.traces import Traces
from occaware.core.arrays import Array
from occaware.core.calibration import sigmoid

_REST_SECONDS, _REST_QUANTILE = 1.0, 0.2
# An episode's least rise over rest: this many times the person's own noise, kept within these log odds.
_RISE_OVER_NOISE, _QUIET_RISE, _RISE = 5.5, 0.7, 1.6
_MEDIAN_TO_DEVIATION = 1.48
# A movement leaks into other AUs: by this share into any, and by more into those that look like it.
_LEAK, _MOST_LEAK, _OVER_LEAK = 0.37, 2.8, 0.3
_LOOK_ALIKES = {
    "AU02": {"AU01": 0.55},
    "AU04": {"AU09": 0.55},
    "AU06": {"AU12": 0.65},
    "AU07": {"AU04": 0.5, "AU06": 0.85, "AU09": 0.85, "AU43": 0.85},
    "AU09": {"AU04": 0.9},
    "AU10": {"AU09": 0.85},
    "AU15": {"AU17": 0.6},
    "AU20": {"AU12": 0.7},
    "AU24": {"AU17": 0.85},
    "AU26": {"AU25": 0.6},
}
_SURE = {"AU06": 0.8}  # any smile raises its log odds, but does not bring it to this probability
# A change from "no" to "hardly" is none: the probability, or else the intensity, must gain this much.
_GAIN, _INTENSITY_GAIN = 0.15, 0.6
_HOLD = 0.7  # an episode lasts while this share of the limits is reached
_CLEAR_SECONDS, _DIP_SECONDS, _ONSET_SECONDS = 0.25, 0.25, 0.5
_FOOT, _DRIFT = 0.1, 0.3  # a rise begins this far above rest, and gains this share of its peak a second
_LAG = 0.085  # seconds by which the smoothing in `predict` delays that foot


def resting_level(traces: Traces, values: Array, spread: float) -> Array:
    """(people,) the median of each one's lowest fifth of values, with those up to `spread` above them."""

    def level(own: Array) -> float:
        return float(np.median(own[own <= np.quantile(own, _REST_QUANTILE) + spread]))

    return traces.per_person(level, values, _REST_SECONDS)


class Activity:
    """One AU against its resting level."""

    def __init__(self, traces: Traces, au: str) -> None:
        logits, intensities = traces[f"{au}_logit"], traces[f"{au}_intensity"]
        rest = resting_level(traces, logits, _RISE)
        self._traces, self._au, self.resting_probability = traces, au, sigmoid(rest)
        self.rise = logits - rest[traces.person]  # NaN where it cannot be told, or no rest is known
        self.told = ~np.isnan(self.rise)
        gain = np.fmax(
            (sigmoid(logits) - self.resting_probability[traces.person]) / _GAIN,
            (intensities - resting_level(traces, intensities, _INTENSITY_GAIN)[traces.person])
            / _INTENSITY_GAIN,
        )
        noise = traces.per_person(_noise, self.rise, _REST_SECONDS)
        least = (_RISE_OVER_NOISE * noise).clip(_QUIET_RISE, _RISE)
        self._strength = np.minimum(self.rise / least[traces.person], gain)
        strength = np.minimum(self.rise / _RISE, gain)
        self.is_held, self.is_clear = strength >= _HOLD, strength >= 1
        self._is_sure = self.is_clear & (sigmoid(logits) >= _SURE.get(au, np.inf))

    def episodes(self, rises: Mapping[str, Array], strongest: Array) -> Spells:
        """`rises` has each AU's (n,) `rise`, and `strongest` their highest."""
        traces, leak = self._traces, np.minimum(_LEAK * strongest, _MOST_LEAK)
        for other, share in _LOOK_ALIKES.get(self._au, {}).items():
            leak = np.fmax(leak, share * rises.get(other, 0))
        spells = Spells.where(traces, self._strength >= _HOLD).bridged(_DIP_SECONDS, self.told)
        is_strong = self._strength >= 1
        is_own = is_strong & ((self.rise - leak >= _OVER_LEAK) | self._is_sure)
        spells = spells[spells.total(traces.duration * is_own) >= _CLEAR_SECONDS - 1e-4]
        return self._from_their_feet(spells, is_strong)

    def _from_their_feet(self, spells: Spells, is_strong: Array) -> Spells:
        """Each onset goes back from the first strong or half-high row, for as long as the AU was rising."""
        traces, before = self._traces, np.roll(self.rise, 1)
        peaks = np.append(self.rise[spells.highest(self.rise)], np.nan)
        peak = peaks[np.searchsorted(spells.last, np.arange(len(traces)))]  # of the row's spell, or the next
        spells = Spells(traces, spells.highest(is_strong | (self.rise >= peak / 2)), spells.last)
        was_rising = (before > _FOOT) & (self.rise - before > _DRIFT * peak * traces.duration)
        return _moved_back(_moved_back(spells, was_rising, _ONSET_SECONDS), np.roll(self.told, 1), _LAG)


def _noise(rises: Array) -> float:
    """The standard deviation about rest, with clear movements left out."""
    return _MEDIAN_TO_DEVIATION * float(np.median(np.abs(rises[np.abs(rises) < _RISE])))


def _moved_back(spells: Spells, may_leave: Array, seconds: float) -> Spells:
    """Each starts up to `seconds` earlier. `may_leave` is (n,): whether a start may go back from that row."""
    traces, first = spells.traces, spells.first
    earliest, previous = spells.onset - seconds, np.append(-1, spells.last)[:-1]
    while True:
        before = first - 1
        moves = may_leave[first] & traces.joined[first]
        moves &= (traces.seconds[before] >= earliest) & (before > previous)
        if not moves.any():
            return Spells(traces, first, spells.last)
        first = first - moves
