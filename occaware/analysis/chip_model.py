"""Running an exported model on faces, in batches, whichever images they lie in."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from occaware.analysis.runtime import open_model
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.faces import ChipOutputs, Faces
from occaware.media.chips import cut_chip

SETTLED, NEAR = 0.05, 0.1  # chip units that a chip may be off its face: when found, and when followed
# Larger batches fall out of a CPU's cache. A GPU takes about as long for a full one as for one face.
_BATCH = {"cpu": 16, "cuda": 512}
_MAX_PASSES = 4
_HOPELESS = 0.02  # a confidence at which another pass would not find a face


class ChipModel:
    """An ONNX model, fed and read as its spec says."""

    def __init__(self, path: Path, pool: Executor | None = None, device: str = "cpu") -> None:
        """`pool` spreads the faces of one call over its threads."""
        self._pool = pool
        self._session, self.spec = open_model(path, device, ["action_units", "face_parts"])
        self._batch = _BATCH[device]
        size = self.spec.chip.size
        if [(given.name, given.shape[1:]) for given in self._session.get_inputs()] != [
            ("chips", [size, size, 3])
        ]:
            raise OccawareError(f"{path}: does not take the {size}-pixel chips that its header names")
        if lacking := set(self.spec.outputs) - {output.name for output in self._session.get_outputs()}:
            raise OccawareError(f"{path}: lacks the output {min(lacking)}, which its header names")

    def run(self, chips: Array) -> ChipOutputs:
        """From (n, size, size, 3) uint8 RGB."""
        values = self._session.run(self.spec.outputs, {"chips": chips})
        return ChipOutputs(**dict(zip(self.spec.outputs, values, strict=True)))

    def __call__(self, images: Sequence[Array], alignments: Alignment) -> Faces:
        """Reads each face once, in its own RGB image."""
        return self.settle(images, alignments, math.inf)

    def settle(self, images: Sequence[Array], alignments: Alignment, tolerance: float = SETTLED) -> Faces:
        """Cuts each chip again, where its landmarks put the face, until it stops moving."""
        if len(alignments) <= self._batch:
            return self._settle_batch(images, alignments, tolerance)
        return self.start(images, alignments, tolerance)()

    def start(self, images: Sequence[Array], alignments: Alignment, tolerance: float) -> Callable[[], Faces]:
        """Begins `settle` in the pool, if there is one. What it returns waits for the faces."""
        faces = len(alignments)
        batches = math.ceil(faces / self._batch)
        bounds = pairwise(batch * faces // batches for batch in range(batches + 1))
        jobs = [partial(self._settle_batch, images[a:b], alignments[a:b], tolerance) for a, b in bounds]
        results = [self._pool.submit(job).result if self._pool else job for job in jobs]
        return lambda: Faces.concatenate([result() for result in results]) if batches > 1 else results[0]()

    def _settle_batch(self, images: Sequence[Array], alignments: Alignment, tolerance: float) -> Faces:
        faces = self._read(images, alignments)
        for _ in range(_MAX_PASSES - 1):
            moved = faces.alignment.distance(faces.read_at) > tolerance
            if not len(rows := np.flatnonzero(moved & (faces.confidence > _HOPELESS))):
                break
            faces[rows] = self._read([images[row] for row in rows.tolist()], faces.alignment[rows])
        return faces

    def _read(self, images: Sequence[Array], alignments: Alignment) -> Faces:
        geometry = self.spec.chip
        places = geometry.place(alignments)
        chips = np.array([cut_chip(image, places[row], geometry.size) for row, image in enumerate(images)])
        return Faces.from_chips(self.run(chips), alignments, geometry)
