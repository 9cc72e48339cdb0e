"""Random numbers that belong to a sample, whatever its batch, worker or device."""

import numpy as np
import torch

from occaware.core.arrays import Array

DRAWS_PER_SAMPLE = 96


def _mix(state: Array) -> Array:
    """SplitMix64's finaliser."""
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(state ^ state >> np.uint64(31))


def draw_uniforms(sample_ids: Array, *keys: int) -> torch.Tensor:
    """(n, DRAWS_PER_SAMPLE) uniform in [0, 1): a pure function of each id and the keys."""
    salt = np.random.SeedSequence(keys).generate_state(DRAWS_PER_SAMPLE, np.uint64)
    bits = _mix(_mix(sample_ids.astype(np.uint64))[:, None] + salt)
    return torch.from_numpy((bits >> np.uint64(40)).astype(np.float32) / 2**24)


class SampleRandom:
    """Hands out the columns of `draw_uniforms`, one (n,) draw at a time."""

    def __init__(self, uniforms: torch.Tensor) -> None:
        self._columns = iter(uniforms.unbind(1))

    def uniform(self, low: float | torch.Tensor = 0.0, high: float | torch.Tensor = 1.0) -> torch.Tensor:
        return low + (high - low) * next(self._columns)

    def around(self, reach: float | torch.Tensor, count: int) -> torch.Tensor:
        """(n, count) within `reach` of 0."""
        return torch.stack([self.uniform(-reach, reach) for _ in range(count)], 1)

    def chance(self, probability: float) -> torch.Tensor:
        return self.uniform() < probability

    def below(self, count: int | torch.Tensor) -> torch.Tensor:
        return (self.uniform() * count).long()
