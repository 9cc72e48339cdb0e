"""Running a trained network over a split, under each test condition."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from occaware.action_units.calibration import Calibration
from occaware.action_units.module import observe_aus
from occaware.action_units.network import load_au_network
from occaware.action_units.reliability import evidence
from occaware.checkpoint import Checkpoint
from occaware.data.augmentation import faces_of, occlude
from occaware.data.batches import Batches, fixed_plans
from occaware.data.splits import people_of
from occaware.data.store import FaceSet
from occaware.errors import OccawareError
from occaware.evaluation.au_report import au_results
from occaware.evaluation.groups import groups_of
from occaware.evaluation.page import Block, Page, picture_of
from occaware.evaluation.results import Results
from occaware.face_parts.drawing import draw_parts
from occaware.face_parts.loading import load_face_parts
from occaware.face_parts.metrics import part_figures
from occaware.face_parts.module import observe_landmarks
from occaware.faces.chips import CHIP_SIZE
from occaware.faces.landmarks import part_means
from occaware.facs import PARTS, UNCOVERED_AT_LEAST, Array, parts_needed
from occaware.media.images import contact_sheet
from occaware.occlusion.dice import Dice
from occaware.occlusion.settings import OcclusionSettings, kind_of
from occaware.training.module import Outputs, observe_condition

_EXAMPLES = 7


@dataclass(frozen=True)
class Exam:
    faces: FaceSet
    split: str
    occlusion: OcclusionSettings
    group_by: list[str]
    device: torch.device

    def __post_init__(self) -> None:
        self.groups()  # fails now, not after hours of training

    @property
    def rows(self) -> Array:
        return self.faces.rows(self.split)

    def groups(self) -> dict[str, pd.Series]:
        return {column: groups_of(self.faces.table.iloc[self.rows], column) for column in self.group_by}

    def observe(self, observe: Any) -> dict[str, Outputs]:
        return {
            condition: observe_condition(
                observe, self.faces, self.rows, self.occlusion, condition, self.device
            )
            for condition in dict.fromkeys(self.occlusion.test)
        }

    def table(self, condition: str, columns: dict[str, Array]) -> pd.DataFrame:
        table = self.faces.table.iloc[self.rows]
        names = table[table.columns.intersection(["image", "frame"])]
        return pd.concat(
            [names.assign(person=people_of(table), condition=condition), pd.DataFrame(columns, table.index)],
            axis=1,
        )


def score_checkpoint(checkpoint: Checkpoint, exam: Exam) -> Results:
    score = _score_aus if checkpoint.header["task"] == "action_units" else _score_face_parts
    results = score(checkpoint, exam)
    results.metrics |= {"split": exam.split, "faces": len(exam.rows)}
    results.page.title += f" on {len(exam.rows):,} faces, split {exam.split}"
    return results


def _score_aus(checkpoint: Checkpoint, exam: Exam) -> Results:
    network, header = load_au_network(checkpoint).to(exam.device), checkpoint.header
    labels = exam.faces.table.iloc[exam.rows]
    if not (shared := [au for au in network.aus if au in exam.faces.aus and labels[au].notna().any()]):
        raise OccawareError(
            f"the {exam.split} split has no label for any of the model's AUs: {', '.join(network.aus)}"
        )
    network.to(memory_format=torch.channels_last)
    tables = []
    for condition, outputs in exam.observe(partial(observe_aus, network)).items():
        seen = evidence(outputs["visibility"], header)
        probabilities, decisions = Calibration.from_header(header).apply(outputs["logits"], seen)
        columns = {"covered": outputs["covered"]}
        for au in shared:
            i, in_view = network.aus.index(au), part_means(outputs["visible"], parts_needed(au))
            columns |= {
                au: probabilities[:, i],
                f"{au}_label": labels[au].to_numpy(),
                f"{au}_decision": decisions[:, i].astype(int),
                f"{au}_reliability": seen[:, i],
                f"{au}_uncovered": (in_view >= UNCOVERED_AT_LEAST - 1e-6).all(1).astype(int),
            }
        tables.append(exam.table(condition, columns))
    groups = {column: pd.concat([values] * len(tables)) for column, values in exam.groups().items()}
    results = au_results(pd.concat(tables, ignore_index=True), exam.faces.aus, groups)
    results.page.blocks.append(_examples(network.source, exam))
    return results


def _score_face_parts(checkpoint: Checkpoint, exam: Exam) -> Results:
    network = load_face_parts(checkpoint).to(exam.device)
    observed = exam.observe(partial(observe_landmarks, network))
    conditions = {condition: part_figures(outputs) for condition, outputs in observed.items()}
    blocks = [
        Block(
            "Landmarks and part scores",
            "Error is a share of the outer eye-corner distance. A part is flagged when it scores under 0.5.",
            pd.DataFrame(conditions, dtype=float).T.rename_axis("condition"),
            headline=True,
        )
    ]
    first, outputs = next(iter(observed.items()))
    groups = {}
    for column, values in exam.groups().items():
        members = values.reset_index(drop=True).groupby(values.to_numpy()).indices
        groups[column] = {
            str(g): part_figures({k: v[rows] for k, v in outputs.items()}) for g, rows in members.items()
        }
        blocks.append(
            Block(
                f"By {column}, condition {first}",
                table=pd.DataFrame(groups[column], dtype=float).T,
                headline=True,
            )
        )
    tables = [
        exam.table(
            c,
            {
                "error": o["error"],
                **{
                    f"{p}_visibility": v
                    for p, v in zip(PARTS, part_means(o["visibility"], PARTS).T, strict=True)
                },
            },
        )
        for c, o in observed.items()
    ]
    metrics = {"task": "face_parts", "conditions": conditions, "groups": groups}
    return Results(metrics, pd.concat(tables), Page("Face parts", blocks=[*blocks, _examples(network, exam)]))


@torch.no_grad()
def _examples(source: torch.nn.Module, exam: Exam) -> Block:
    rows, pictures = exam.rows[:: max(1, len(exam.rows) // _EXAMPLES)][:_EXAMPLES], []
    for condition in exam.occlusion.test:
        batch = Batches(exam.faces, fixed_plans(rows, [kind_of(condition)], _EXAMPLES, exam.occlusion.seed))[
            0
        ]
        faces, _ = occlude(
            faces_of(batch), exam.occlusion.fixed_occluder([condition]), batch.kinds, Dice(batch.dice)
        )
        found = source(faces.images.to(exam.device))
        scores = part_means(found.visibility_logits.sigmoid().cpu().numpy(), PARTS)
        for image, points, visibility in zip(faces.images, found.points.cpu().numpy(), scores, strict=True):
            picture = np.ascontiguousarray((image * 255).byte().permute(1, 2, 0).numpy())
            draw_parts(picture, (points + 1) * CHIP_SIZE / 2 - 0.5, visibility)
            pictures.append(picture)
    text = f"Rows: {', '.join(exam.occlusion.test)}. Part boxes run from blue (visible) to red (hidden)."
    return Block(
        "Example faces", text, picture=picture_of(contact_sheet(pictures, len(rows))), shows_faces=True
    )
