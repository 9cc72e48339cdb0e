"""Running a trained network over a split, under each test condition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch

from occaware.analysis.columns import VISIBILITY
from occaware.core.alignment import chip_pixels
from occaware.core.arrays import Array
from occaware.core.decision import decide
from occaware.core.errors import OccawareError
from occaware.core.facs import PARTS, UNCOVERED_AT_LEAST, parts_needed
from occaware.core.landmarks import part_means
from occaware.core.spec import ModelSpec
from occaware.core.targets import intensity_column
from occaware.data.augmentation import faces_of, occlude, recut
from occaware.data.batches import Batch, Batches, fixed_plans
from occaware.data.occlusion.placement import Occluder
from occaware.data.occlusion.settings import OcclusionSettings, kind_of
from occaware.data.sample_random import SampleRandom
from occaware.data.splits import people_of
from occaware.data.store import FaceSet, targets_of
from occaware.media.drawing import draw_parts
from occaware.media.images import contact_sheet
from occaware.models.checkpoint import Checkpoint
from occaware.models.loading import load_network
from occaware.models.network import Network
from occaware.reports.page import Block, Page, picture_of
from occaware.reports.results import Results, condition_name
from occaware.training.evaluation.au_page import au_results
from occaware.training.evaluation.groups import groups_of
from occaware.training.evaluation.leaks import Scored
from occaware.training.jobs import Job
from occaware.training.observations import Observations, observe_aus, observe_condition, observe_landmarks

_EXAMPLES = 7


@dataclass(frozen=True)
class Evaluator:
    faces: FaceSet
    job: Job
    occlusion: OcclusionSettings
    scored: Scored

    def __post_init__(self) -> None:
        self.groups()  # fails now, not after hours of training

    @property
    def rows(self) -> Array:
        return self.scored.rows

    @property
    def device(self) -> torch.device:
        return self.job.trainer.device

    def groups(self) -> dict[str, pd.Series]:
        return {column: groups_of(self.faces.table.iloc[self.rows], column) for column in self.job.group_by}

    def observe[Observed: Observations](
        self, observe: Callable[[Batch, Occluder], Observed]
    ) -> dict[str, Observed]:
        return {
            condition: observe_condition(
                observe,
                self.faces,
                self.rows,
                self.occlusion,
                condition,
                self.device,
                self.job.trainer.loading,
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

    def shared_aus(self, spec: ModelSpec) -> list[str]:
        """Those of the model that this split has a label for."""
        labels = self.faces.table.iloc[self.rows]
        return [au for au in spec.aus if au in self.faces.aus and labels[au].notna().any()]

    def score(self, checkpoint: Checkpoint) -> Results:
        network = load_network(checkpoint).to(self.device)
        network.to(memory_format=torch.channels_last)
        results = (
            self._score_aus(network)
            if network.spec.task == "action_units"
            else self._score_face_parts(network)
        )
        results.metrics |= {"split": self.job.split, "faces": len(self.rows)}
        results.page.title += f" on {len(self.rows):,} faces, split {self.job.split}"
        results.metrics["trained_occluders"] = checkpoint.job and checkpoint.job["occlusion"]["train"]
        results.metrics["leak_notes"] = self.scored.notes
        results.page.notes[:0] = self.scored.notes
        results.page.blocks.append(self._examples(network))
        return results

    def _score_aus(self, network: Network) -> Results:
        spec, labels = network.spec, self.faces.table.iloc[self.rows]
        if not (shared := self.shared_aus(spec)):
            raise OccawareError(
                f"the {self.job.split} split has no label for any of the model's AUs: {', '.join(spec.aus)}"
            )
        coded = targets_of(labels, list(spec.aus)).intensities  # the data set's own, never soft labels
        tables = []
        for condition, observed in self.observe(partial(observe_aus, network)).items():
            decisions = decide(spec, observed.faces, self.faces.picture_sizes[observed.rows])
            columns = {"covered": observed.covered}
            for au in shared:
                i, in_view = spec.aus.index(au), part_means(observed.visible, parts_needed(au))
                columns |= {
                    au: decisions.probabilities[:, i],
                    f"{au}_label": labels[au].to_numpy(),
                    f"{au}_decision": decisions.above_threshold[:, i].astype(int),
                    f"{au}_reliability": decisions.reliability[:, i],
                    f"{au}_present": decisions.present[:, i],
                    f"{au}_uncovered": (in_view >= UNCOVERED_AT_LEAST - 1e-6).all(1).astype(int),
                }
                if "intensities" in spec.outputs:
                    columns[intensity_column(au)] = decisions.intensities[:, i]
                    columns[f"{intensity_column(au)}_label"] = coded[:, i]
            tables.append(self.table(condition, columns))
        groups = {column: pd.concat([values] * len(tables)) for column, values in self.groups().items()}
        return au_results(pd.concat(tables, ignore_index=True), self.faces.aus, groups)

    def _score_face_parts(self, network: Network) -> Results:
        by_condition = self.observe(partial(observe_landmarks, network))
        conditions = {condition: observed.figures() for condition, observed in by_condition.items()}
        text = (
            "Error is a share of the outer eye-corner distance. A part is flagged when it scores under 0.5."
        )
        table = pd.DataFrame(conditions, dtype=float).T.rename(condition_name).rename_axis("condition")
        blocks = [Block("Landmarks and part scores", text, table, headline=True)]
        first, groups = next(iter(by_condition)), {}
        for column, values in self.groups().items():
            members = values.reset_index(drop=True).groupby(values.to_numpy()).indices
            groups[column] = {
                str(group): by_condition[first][rows].figures() for group, rows in members.items()
            }
            table = pd.DataFrame(groups[column], dtype=float).T
            blocks.append(
                Block(f"By {column}, condition {condition_name(first)}", table=table, headline=True)
            )
        tables = []
        for condition, observed in by_condition.items():
            parts = dict(zip(VISIBILITY, part_means(observed.visibility, PARTS).T, strict=True))
            tables.append(self.table(condition, {"error": observed.error, **parts}))
        metrics = {"task": "face_parts", "conditions": conditions, "groups": groups}
        return Results(metrics, pd.concat(tables), Page("Face parts", blocks=blocks))

    @torch.no_grad()
    def _examples(self, network: Network) -> Block:
        rows, pictures = self.rows[:: max(1, len(self.rows) // _EXAMPLES)][:_EXAMPLES], []
        for condition in self.occlusion.test:
            plans = fixed_plans(rows, [kind_of(condition)], _EXAMPLES, self.occlusion.seed)
            batch, occluder = Batches(self.faces, plans)[0], self.occlusion.fixed_occluder([condition])
            faces, _ = occlude(faces_of(batch), occluder, batch.kinds, SampleRandom(batch.randoms))
            images = recut(faces, network.spec.chip).images
            found = network(images.to(self.device)).to_arrays()
            for image, points, scores in zip(
                images, found.landmarks, part_means(found.visibility, PARTS), strict=True
            ):
                picture = np.ascontiguousarray((image * 255).byte().permute(1, 2, 0).numpy())
                draw_parts(picture, chip_pixels(points, len(picture)), scores)
                pictures.append(picture)
        names = ", ".join(map(condition_name, self.occlusion.test))
        text = f"Rows: {names}. Part boxes run from blue (visible) to red (hidden)."
        return Block(
            "Example faces", text, picture=picture_of(contact_sheet(pictures, len(rows))), shows_faces=True
        )
