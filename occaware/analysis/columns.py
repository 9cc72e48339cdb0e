"""From the faces of some frames to the columns of the predictions table."""

import numpy as np
import pyarrow as pa

from occaware.analysis.answers import Answers
from occaware.analysis.found import FoundFaces
from occaware.analysis.states import STATES, StateScorer
from occaware.core import landmarks
from occaware.core.arrays import Array
from occaware.core.decision import Decisions
from occaware.core.facs import DEFAULT_AUS, PARTS
from occaware.core.head_pose import ANGLES
from occaware.core.spec import ModelSpec
from occaware.media.arrow import number_column, text_column

VISIBILITY = [f"{part}_visibility" for part in PARTS]
_SIGMAS = [f"sigma_{i}" for i in range(landmarks.COUNT)]


class Columns:
    def __init__(self, spec: ModelSpec, states: dict[str, Array], with_landmarks: bool) -> None:
        self._spec, self._with_landmarks = spec, with_landmarks
        self._states = StateScorer(states, list(spec.aus))
        self._aus = sorted({*DEFAULT_AUS, *spec.aus})
        self._au_columns = [self._aus.index(au) for au in spec.aus]
        per_au = [
            au + suffix for suffix in ("", "_reliability", "_present", "_intensity") for au in self._aus
        ]
        self._face_names = ["confidence", *landmarks.BOX, *ANGLES, *VISIBILITY, *per_au, *STATES]
        if with_landmarks:
            self._face_names += [*landmarks.COLUMNS, *_SIGMAS]

    def table(self, answers: Answers) -> pa.Table:
        """One row per face, and one empty row for a frame with none."""
        frames, counts, found = answers.frames, answers.counts, answers.found
        frame_of_row = np.repeat(np.arange(len(frames)), counts.clip(1))
        has_face = counts[frame_of_row] > 0
        values = np.full((len(has_face), len(self._face_names)), np.nan, np.float32, order="F")
        ids = np.full(len(has_face), np.nan)
        if found is not None and answers.decisions is not None:
            values[has_face] = self._values(found, answers.decisions, answers.lasting_probabilities)
            ids[has_face] = found.ids
        columns = {
            "input": text_column([frames[frame].input for frame in frame_of_row.tolist()]),
            "frame": number_column(np.array([frame.frame for frame in frames])[frame_of_row], np.int64),
            "timestamp": number_column(
                np.round([frame.seconds for frame in frames], 6)[frame_of_row], np.float64
            ),
            "face_id": number_column(ids, np.int32),
            "success": number_column(has_face, np.int8),
        }
        for name, column in zip(self._face_names, values.T, strict=True):
            columns[name] = number_column(column, np.int8 if name.endswith("_present") else np.float32)
        return pa.table(columns)

    def _values(self, found: FoundFaces, decisions: Decisions, lasting: Array | None) -> Array:
        """(n, columns), in the order of `_face_names`."""
        faces = found.faces
        blocks = [
            faces.confidence[:, None],
            found.boxes.round(1),
            np.where(found.fitted[:, None], decisions.head_pose.round(2), np.nan),
            landmarks.part_means(decisions.visibility, PARTS),
            self._per_au(decisions.probabilities),
            self._per_au(decisions.reliability, unlearnt=0),
            self._per_au(decisions.present),
            self._per_au(decisions.answered_intensities.round(2)),
            self._states(decisions.probabilities if lasting is None else lasting, decisions.answered),
        ]
        if self._with_landmarks:
            pixels = np.hstack([faces.landmarks[..., 0], faces.landmarks[..., 1], faces.sigma])
            blocks.append(np.where(found.fitted[:, None], pixels.round(2), np.nan))
        return np.hstack(blocks).round(4)

    def _per_au(self, values: Array, unlearnt: float = np.nan) -> Array:
        """From the model's AUs to the table's."""
        spread = np.full((len(values), len(self._aus)), unlearnt, float)
        spread[:, self._au_columns] = values
        return spread
