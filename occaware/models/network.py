"""What every network is: chips in, named outputs out, and a spec that rebuilds it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn

from occaware.core.faces import ChipOutputs
from occaware.core.spec import ModelSpec


class NetworkOutputs(NamedTuple):
    """`ChipOutputs` as tensors, with logits in place of probabilities."""

    landmarks: Tensor  # (n, 70, 2) in chip units, -1 to 1
    sigma: Tensor  # (n, 70) in chip units
    visibility_logits: Tensor  # (n, 70)
    confidence_logit: Tensor  # (n,)
    logits: Tensor | None = None  # (n, AUs)
    intensities: Tensor | None = None  # (n, AUs), 0 to 5
    head_pose: Tensor | None = None  # (n, 3) yaw, pitch and roll in degrees; roll is relative to the chip
    clarity_logit: Tensor | None = None  # (n,)

    def of(self, rows: slice) -> NetworkOutputs:
        fields: list[Any] = [None if values is None else values[rows] for values in self]
        return NetworkOutputs(*fields)

    def named(self) -> dict[str, Tensor]:
        """Those that it has, by their names and in their units in `ChipOutputs`."""
        outputs = {
            "landmarks": self.landmarks,
            "sigma": self.sigma,
            "visibility": self.visibility_logits.sigmoid(),
            "confidence": self.confidence_logit.sigmoid(),
            "logits": self.logits,
            "intensities": self.intensities,
            "head_pose": self.head_pose,
            "clarity": None if self.clarity_logit is None else self.clarity_logit.sigmoid(),
        }
        return {name: values for name, values in outputs.items() if values is not None}

    def to_arrays(self) -> ChipOutputs:
        return ChipOutputs(**{name: values.numpy(force=True) for name, values in self.named().items()})


class Network(nn.Module):
    """`forward` takes (n, 3, size, size) RGB chips from 0 to 1, cut as `spec.chip` says."""

    __call__: Callable[..., NetworkOutputs]

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
