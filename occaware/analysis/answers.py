"""The faces of some frames, with what was decided about each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from occaware.analysis.found import FoundFaces
from occaware.core.arrays import Array
from occaware.core.decision import Decisions, decide
from occaware.core.spec import ModelSpec
from occaware.media.video import Frame


@dataclass(frozen=True)
class FrameFaces:
    input: str
    frame: int
    seconds: float
    size: tuple[int, int]  # width, height
    found: FoundFaces | None

    @classmethod
    def of(cls, name: str, frame: Frame, found: FoundFaces | None) -> Self:
        return cls(name, frame.number, frame.seconds, (frame.image.shape[1], frame.image.shape[0]), found)


@dataclass(frozen=True)
class Answers:
    """`found` and `decisions` hold the faces of all the frames in order, or are None if there is none."""

    frames: Sequence[FrameFaces]
    counts: Array  # (frames,) faces in each
    found: FoundFaces | None = None
    decisions: Decisions | None = None
    lasting_probabilities: Array | None = None  # in video: with blinks left out

    @classmethod
    def of(cls, spec: ModelSpec, frames: Sequence[FrameFaces]) -> Self:
        """Each frame is judged by itself."""
        counts = np.array([len(frame.found or ()) for frame in frames])
        if not counts.any():
            return cls(frames, counts)
        found = FoundFaces.concatenate([frame.found for frame in frames if frame.found])
        sizes = np.repeat([frame.size for frame in frames], counts, 0)
        return cls(frames, counts, found, decide(spec, found.faces, sizes, found.fitted))

    def per_frame(self) -> Iterator[tuple[FoundFaces, Decisions] | None]:
        for first, end in pairwise(accumulate(self.counts.tolist(), initial=0)):
            if end > first and self.found is not None and self.decisions is not None:
                yield self.found[first:end], self.decisions[first:end]
            else:
                yield None
