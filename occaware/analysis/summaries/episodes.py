"""AU episodes, measured from each person's own resting level.

Changes are taken in log odds, where the build of a face is an offset, and noise is much the same at
every level.
"""

import numpy as np

from occaware.analysis.summaries.spells import Spells
from occaware.analysis.summaries.traces import Traces
from occaware.core.arrays import Array
from occaware.core.calibration import sigmoid

_REST_SECONDS, _REST_QUANTILE = 1.0, 0.2
_RISE = 2.5  # log odds above rest
# A strong movement leaks into other AUs. Beside one, an AU must rise by this share of it, or else by
# this much and be more likely than not.
_SHARE_OF_STRONGEST, _RISE_IN_COMPANY = 0.85, 4.0
# A change from "no" to "hardly" is none: the probability, or else the intensity, must gain this much.
_GAIN, _INTENSITY_GAIN = 0.15, 0.75
_HOLD = 0.7  # an episode lasts while this share of the limits is reached
_CLEAR_SECONDS, _DIP_SECONDS, _ONSET_SECONDS = 0.25, 0.25, 0.5
_FOOT = 0.25  # log odds above rest, where a rise begins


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
        self._traces, self.resting_probability = traces, sigmoid(rest)
        self.rise = logits - rest[traces.person]  # NaN where it cannot be told, or no rest is known
        self.told = ~np.isnan(self.rise)
        gain = np.fmax(
            (sigmoid(logits) - self.resting_probability[traces.person]) / _GAIN,
            (intensities - resting_level(traces, intensities, _INTENSITY_GAIN)[traces.person])
            / _INTENSITY_GAIN,
        )
        strength = np.minimum(self.rise / _RISE, gain)
        self.is_held, self.is_clear = strength >= _HOLD, strength >= 1
        self._is_beyond_leaks = (self.rise >= _RISE_IN_COMPANY) & (logits >= 0)

    def episodes(self, strongest: Array) -> Spells:
        """`strongest` is (n,), the highest `rise` of any AU."""
        spells = Spells.where(self._traces, self.is_held).bridged(_DIP_SECONDS, self.told)
        is_own = (self.rise >= _SHARE_OF_STRONGEST * strongest) | self._is_beyond_leaks
        clear = spells.total(self._traces.duration * (self.is_clear & is_own))
        return self._from_their_feet(spells[clear >= _CLEAR_SECONDS - 1e-4])

    def _from_their_feet(self, spells: Spells) -> Spells:
        """Moves each onset back, for as long as the AU was rising."""
        traces, first = self._traces, spells.first
        earliest, previous = spells.onset - _ONSET_SECONDS, np.append(-1, spells.last)[:-1]
        while True:
            before = first - 1
            rising = (self.rise[before] > _FOOT) & (self.rise[before] < self.rise[first])
            rising &= traces.joined[first] & (traces.seconds[before] >= earliest) & (before > previous)
            if not rising.any():
                return Spells(traces, first, spells.last)
            first = first - rising
