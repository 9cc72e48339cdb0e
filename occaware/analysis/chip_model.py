"""Running an exported model on faces, in batches, whichever images they lie in."""

import json
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from occaware.analysis.runtime import open_session
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError, first_line
from occaware.core.faces import ChipOutputs, Faces
from occaware.core.spec import HEADER_KEY, ModelSpec
from occaware.media.chips import cut_chip

SETTLED, NEAR = 0.05, 0.15  # chip units that a chip may be off its face: for exact landmarks, and for AUs
_BATCH = 16  # larger batches fall out of the CPU's cache
_MAX_PASSES = 4
_HOPELESS = 0.02  # a confidence at which another pass would not find a face


class ChipModel:
    """An ONNX model, fed and read as its spec says."""

    def __init__(self, path: Path, pool: Executor | None = None) -> None:
        """`pool` spreads the faces of one call over its threads."""
        self._pool = pool
        try:
            self._session = open_session(path)
            header = json.loads(self._session.get_modelmeta().custom_metadata_map.get(HEADER_KEY, "null"))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise OccawareError(f"{path}: is not a usable ONNX model ({first_line(error)})") from None
        self.spec = ModelSpec.from_header(header, path)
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
        """Reads each face in its own RGB image."""
        geometry, faces = self.spec.chip, len(alignments)
        chips = geometry.place(alignments)
        pairs = math.ceil(faces / (2 * _BATCH))  # of batches, so that two cores finish together
        batches = min(faces, 2 * pairs)

        def run_batch(batch: int) -> ChipOutputs:
            rows = range(batch * faces // batches, (batch + 1) * faces // batches)
            return self.run(np.array([cut_chip(images[row], chips[row], geometry.size) for row in rows]))

        each = self._pool.map if self._pool and batches > 1 else map
        return Faces.from_chips(
            ChipOutputs.concatenate(list(each(run_batch, range(batches)))), alignments, geometry
        )

    def settle(
        self,
        images: Sequence[Array],
        alignments: Alignment,
        tolerance: float | Array = SETTLED,
        ready: Faces | None = None,
    ) -> Faces:
        """Cuts each chip again, where its landmarks put the face, until it stops moving.

        `ready` holds earlier readings of the same image. One from nearly the same place saves a pass.
        """

        def read_again(wanted: Array, at: Alignment) -> bool:
            if len(rows := np.flatnonzero(wanted)):
                faces[rows] = self([images[row] for row in rows.tolist()], at[rows])
            return len(rows) > 0

        if ready is None:
            faces = self(images, alignments)
        else:
            faces = ready[alignments[:, None].distance(ready.read_at).argmin(1)]
            read_again(alignments.distance(faces.read_at) > tolerance, alignments)
        for _ in range(_MAX_PASSES - 1):
            moved = faces.alignment.distance(faces.read_at) > tolerance
            if not read_again(moved & (faces.confidence > _HOPELESS), faces.alignment):
                break
        return faces
