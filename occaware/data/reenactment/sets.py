"""Writing a data set with re-enacted pictures added, its manifest and a preview sheet."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from occaware.core.alignment import Alignment, chip_pixels
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError, require_choice, require_positive
from occaware.core.head_pose import turned
from occaware.core.landmarks import COLUMNS
from occaware.core.targets import HEAD_COLUMNS, is_intensity
from occaware.data.manifest import VISIBLE, is_geometry
from occaware.data.reenactment.actor import Actor
from occaware.data.reenactment.casting import OPEN_MOUTH, halves_at_rest, is_clear_view
from occaware.data.reenactment.expressions import LOWER_AUS, UPPER_AUS, draw_expression, labels_of
from occaware.data.reenactment.face_model import read_face_model
from occaware.data.reenactment.fitting import Fitter
from occaware.data.reenactment.openings import Mouths, lip_intensity, openness
from occaware.data.settings import DataSettings
from occaware.data.sources import load_faces
from occaware.data.splits import SPLITS
from occaware.data.store import FaceSet
from occaware.media.images import contact_sheet, read_image, write_image
from occaware.media.opencv import cv2
from occaware.media.progress import map_in_processes
from occaware.media.storage import require_empty_folder
from occaware.media.tables import write_csv

_MOUTHS, _MOUTHS_AMONG = 1000, 6000
_FACES_PER_TASK = 200  # seconds of work, which outweigh sending a process the face model
_PREVIEW = (6, 10)  # rows and columns

Row = dict[Any, Any]


@dataclass
class ReenactmentSettings:
    face_model: str
    per_face: int
    splits: list[str]
    seed: int

    def __post_init__(self) -> None:
        require_positive(**{"reenact.per_face": self.per_face, "reenact.seed + 1": self.seed + 1})
        for split in self.splits:
            require_choice("a split to re-enact", split, SPLITS)


def reenact_data(data: DataSettings, settings: ReenactmentSettings, output: Path) -> None:
    """The manifest lists the data set's own faces, and then the new pictures."""
    require_empty_folder(output)
    fitter = Fitter(read_face_model(Path(settings.face_model)))
    faces = load_faces(data)
    write = partial(_write_face, faces, halves_at_rest(faces.table), fitter, _mouths(faces), settings, output)
    written = map_in_processes(write, range(len(faces.table)), "Re-enacting", _FACES_PER_TASK)
    real = pd.DataFrame([rows[0] for rows in written])
    new = pd.DataFrame([row for rows in written for row in rows[1:]])
    if new.empty:
        raise OccawareError(
            f"no face in {', '.join(settings.splits)} can be re-enacted: that takes a clear, nearly frontal "
            "view, and a half of the face whose AUs are all labelled 0"
        )
    table = pd.concat([real, new], ignore_index=True)
    write_csv(output / "manifest.csv", table[sorted(table.columns, key=is_geometry)])
    _write_preview(new, output)
    print(
        f"Wrote {len(new):,} pictures of {new['source_image'].nunique():,} faces, after the {len(real):,} "
        f"real ones, to {output / 'manifest.csv'}; look at {output / 'preview.jpg'}"
    )


def _mouths(faces: FaceSet) -> Mouths:
    """From training faces only, so that no other split's pixels reach a model."""
    rows = np.flatnonzero(faces.table["split"] == "train")
    patches: list[Array] = []
    amounts: list[float] = []
    for row in np.random.default_rng(0).permutation(rows)[:_MOUTHS_AMONG]:
        (record,) = faces.read(row[None])
        points = chip_pixels(record["landmarks"].astype(float))
        if openness(points) > OPEN_MOUTH and is_clear_view(record) and len(patches) < _MOUTHS:
            patches.append(Mouths.lift(record["chip"].astype(np.float32), points))
            amounts.append(openness(points))
    return Mouths(np.array(patches), np.array(amounts))


def _geometry(points: Array, visible: Array) -> Row:
    return dict(zip(COLUMNS + VISIBLE, [*points.T.ravel().round(2), *visible], strict=True))


def _write_face(
    faces: FaceSet,
    at_rest: Array,
    fitter: Fitter,
    mouths: Mouths,
    settings: ReenactmentSettings,
    output: Path,
    row: int,
) -> list[Row]:
    """The face's own row, then one for each picture made of it."""
    (record,) = faces.read(np.array([row]))
    alignment, own = Alignment(record["pose"]), faces.table.iloc[row].to_dict()
    source = str((faces.root / own["image"]).absolute())
    subject = own["image"] if pd.isna(own.get("subject", np.nan)) else own["subject"]
    own |= {"image": source, "subject": subject, "reenacted": 0}
    rows = [own | _geometry(alignment.to_image(record["landmarks"]), record["visible"])]

    points = chip_pixels(record["landmarks"].astype(float))
    upper, lower = at_rest[row].tolist()
    lower = lower and lip_intensity(points) < 0.5
    if not ((upper or lower) and own["split"] in settings.splits and is_clear_view(record)):
        return rows
    shared = own | {"source_image": source, "reenacted": 1, "frame": np.nan}
    if "frame" not in own:
        del shared["frame"]
    if HEAD_COLUMNS[2] in own:  # the new pictures are level chips
        shared[HEAD_COLUMNS[2]] = float(turned(faces.targets.head_pose[row], -alignment.angle)[2])
    actor = Actor(fitter.model, fitter(points, lower), record["chip"], points, mouths)
    rng = np.random.default_rng([settings.seed, int(faces.ids[row])])
    # Faces at rest in both halves are the fewest, and show the most.
    share = 1 if upper and lower else 1 / 2 if lower else 1 / 8
    for number in range(int(settings.per_face * share + rng.random())):
        expression = draw_expression(rng, upper, lower)
        picture, moved = actor.perform(expression, rng)
        labels = labels_of(expression, UPPER_AUS * upper + LOWER_AUS * lower)
        if 25 in expression:  # other actions part the lips further
            labels["AU25_intensity"] = max(labels["AU25_intensity"], lip_intensity(moved))
        name = f"images/{row // 1000:04d}/{row:07d}_{number}.jpg"
        write_image(output / name, picture)
        rows.append(shared | labels | {"image": name} | _geometry(moved, record["visible"]))
    return rows


def _write_preview(new: pd.DataFrame, output: Path) -> None:
    intensities = new[[name for name in new.columns if is_intensity(name)]].sort_index(axis=1)
    pictures = []
    for row in new.sample(min(len(new), _PREVIEW[0] * _PREVIEW[1]), random_state=0).index:
        aus = " ".join(str(int(name[2:4])) for name, value in intensities.loc[row].items() if value >= 1)
        picture = np.pad(read_image(output / new["image"][row]), ((0, 16), (0, 0), (0, 0)))
        cv2.putText(picture, aus or "none", (2, len(picture) - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.36, (255,) * 3)
        pictures.append(picture)
    write_image(output / "preview.jpg", contact_sheet(pictures, min(len(pictures), _PREVIEW[1])))
