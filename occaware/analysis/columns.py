"""From the model's outputs to the columns of the predictions table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from occaware.action_units.calibration import Calibration
from occaware.action_units.reliability import MIN_RELIABILITY, evidence, view_quality
from occaware.action_units.states import STATES, StateScorer
from occaware.faces import landmarks
from occaware.faces.chip_model import Outputs
from occaware.faces.chips import CHIP_FACE, to_image
from occaware.facs import DEFAULT_AUS, PARTS, Array

VISIBILITY = [f"{part}_visibility" for part in PARTS]
_SIGMAS = [f"sigma_{i}" for i in range(landmarks.COUNT)]


@dataclass(frozen=True)
class Sighting:
    """The faces of one frame, as `Tracker.update` gives them."""

    input: str
    frame: int
    seconds: float
    size: tuple[int, int]  # width, height
    faces: Outputs


class Columns:
    def __init__(self, header: dict[str, Any], states: pd.DataFrame, with_landmarks: bool) -> None:
        self._header, self._with_landmarks = header, with_landmarks
        self._calibration = Calibration.from_header(header)
        self._states = StateScorer(states, header["aus"])
        self.aus = sorted({*DEFAULT_AUS, *header["aus"]})
        self._au_columns = [self.aus.index(au) for au in header["aus"]]
        per_au = [au + suffix for suffix in ("", "_reliability", "_present") for au in self.aus]
        self._face_names = ["confidence", *landmarks.BOX, *VISIBILITY, *per_au, *STATES]
        self._face_names += [*landmarks.COLUMNS, *_SIGMAS] * with_landmarks

    def interpret(self, faces: Outputs, sizes: Array) -> Outputs:
        """Adds what users see to the outputs of n faces, from frames of these (n, 2) sizes."""
        fitted = faces["fitted"]
        points = np.where(fitted[:, None, None], faces["landmarks"], to_image(faces["pose"], CHIP_FACE))
        visibility = (
            faces["visibility"] * landmarks.inside(points, sizes[:, :1], sizes[:, 1:]) * fitted[:, None]
        )
        seen, view = evidence(visibility, self._header), view_quality(points, faces["confidence"])[:, None]
        # A view too poor to answer from also tempers the probability, as a cover does.
        probabilities, present = self._calibration.apply(
            faces["logits"], seen * (view / MIN_RELIABILITY).clip(0, 1)
        )
        reliability = seen * view
        told = reliability >= MIN_RELIABILITY
        return faces | {
            "landmarks": np.where(fitted[:, None, None], points, np.nan),
            "sigma": np.where(fitted[:, None], faces["sigma"], np.nan),
            "box": landmarks.bounding_box(points),
            "parts": landmarks.part_means(visibility, PARTS),
            "probabilities": probabilities,
            "reliability": reliability,
            "present": np.where(told, present, np.nan),
            "states": self._states(probabilities, told),
        }

    def table(self, sightings: list[Sighting]) -> pa.Table:
        """One row per face, and one empty row for a frame with none."""
        counts = np.array([len(s.faces.get("face_id", ())) for s in sightings])
        source = np.repeat(np.arange(len(sightings)), counts.clip(1))
        found = counts[source] > 0
        values = np.full((len(source), len(self._face_names)), np.nan, np.float32, order="F")
        ids = np.zeros(len(source), np.int32)
        if some := [s.faces for s in sightings if s.faces]:
            faces = {name: np.concatenate([f[name] for f in some]) for name in some[0]}
            values[found] = self._values(
                self.interpret(faces, np.repeat([s.size for s in sightings], counts, 0))
            )
            ids[found] = faces["face_id"]
        columns = {
            "input": pa.array([s.input for s in sightings]).take(source),
            "frame": np.array([s.frame for s in sightings])[source],
            "timestamp": np.round([s.seconds for s in sightings], 6)[source],
            "face_id": pa.array(ids, mask=~found),
            "success": found.astype(np.int8),
        }
        for name, column in zip(self._face_names, values.T, strict=True):
            columns[name] = pa.array(column, from_pandas=True)
            if name.endswith("_present"):
                columns[name] = columns[name].cast(pa.int8())
        return pa.table(columns)

    def _values(self, faces: Outputs) -> Array:
        per_au = np.full((len(faces["box"]), 3, len(self.aus)), np.nan)
        per_au[:, 1] = 0  # nothing supports an AU that the model never learnt
        per_au[:, :, self._au_columns] = np.stack(
            [faces[k] for k in ("probabilities", "reliability", "present")], 1
        )
        blocks = [
            faces["confidence"][:, None],
            faces["box"].round(1),
            faces["parts"],
            per_au,
            faces["states"],
        ]
        if self._with_landmarks:
            blocks += [faces["landmarks"].swapaxes(1, 2).round(2), faces["sigma"].round(2)]
        return np.hstack([block.reshape(len(block), -1) for block in blocks]).round(4)
