"""Training the detector on collages, and measuring it on collages of other faces and scenes."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from occaware.analysis.yunet import FIVE_POINTS
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.data.augmentation import mirror_half
from occaware.data.batches import Batch
from occaware.data.collage import HEADS, make_collages
from occaware.data.occlusion.placement import Occluder
from occaware.data.scenes import Scene, with_lures
from occaware.models.checkpoint import Checkpoint
from occaware.models.yunet import YuNet
from occaware.training.data_module import FaceDataModule
from occaware.training.detection_loss import assign_cells, box_overlap, detection_loss
from occaware.training.module import FaceModule
from occaware.training.observations import Observations
from occaware.training.recipe import Recipe

FALSE_FINDS = 0.05  # the share of pairs of collages with a false find, at which faces found are counted
_SAME_BOX, _OTHER_BOX = 0.4, 0.1  # overlaps


@dataclass(frozen=True, eq=False)
class DetectorObservations(Observations):
    score: Array  # (n,) of the best find on the face; NaN where its collage had no room for it
    error: Array  # (n,) chip units between that find's alignment and the face's
    false_score: Array  # (n,) of the best find on no face, once for each pair of collages; else NaN

    def figures(self) -> dict[str, float]:
        threshold, placed = np.nanquantile(self.false_score, 1 - FALSE_FINDS), np.isfinite(self.score)
        found = self.score[placed] > threshold
        return {
            "found": float(found.mean()),
            "threshold": float(threshold),
            "alignment_error": float(np.median(self.error[placed])),
        }


@torch.no_grad()
def observe_detector(
    network: YuNet, batch: Batch, occluder: Occluder, scenes: Sequence[Scene]
) -> DetectorObservations:
    truth = make_collages(batch, occluder, scenes)
    cells = network(truth.images)
    overlap = box_overlap(cells.boxes[:, None], truth.boxes[:, :, None])
    scores, best = (cells.scores[:, None] * (overlap > _SAME_BOX)).max(-1)
    pasted = truth.counted & (truth.sources >= 0)
    found, true = (
        Alignment.fit(points.numpy(force=True).reshape(-1, 5, 2), FIVE_POINTS)
        for points in (cells.points[pasted.nonzero()[:, 0], best[pasted]], truth.points[pasted])
    )
    score, error, false_score = np.full((3, len(batch.rows)), np.nan)
    sources = truth.sources[pasted].numpy(force=True)
    score[sources], error[sources] = scores[pasted].numpy(force=True), found.distance(true)
    elsewhere = assign_cells(cells, truth)[1] & (overlap.amax(1) < _OTHER_BOX)
    false_score[::HEADS] = (cells.scores * elsewhere).amax(1).view(-1, 2).amax(1).numpy(force=True)
    return DetectorObservations(
        batch.rows.numpy(force=True), batch.kinds.numpy(force=True), score, error, false_score
    )


class DetectorModule(FaceModule[YuNet, DetectorObservations]):
    def __init__(
        self,
        start: YuNet,
        data: FaceDataModule,
        recipe: Recipe,
        job: dict[str, Any],
        scenes: Sequence[Scene],
        held_out_scenes: Sequence[Scene],
        blend: float,
    ) -> None:
        """Trains a copy of `start`. What it validates and saves lies `blend` of the way from there."""
        super().__init__(deepcopy(start), data, recipe, job)
        self._scenes, self._held_out_scenes = scenes, held_out_scenes
        self._start, self._blend = start.state_dict(), blend
        self.network.stages[: recipe.frozen_stages].requires_grad_(False)

    def _blended(self) -> dict[str, Tensor]:
        # The start knows real crowds, and collages make a network forget them (Wortsman et al., 2022).
        trained = self.network.state_dict()
        return {name: self._start[name].to(new).lerp(new, self._blend) for name, new in trained.items()}

    def checkpoint(self) -> Checkpoint:
        return replace(super().checkpoint(), tensors=self._blended())

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._scenes = [with_lures(scene, self.network.find) for scene in self._scenes]

    def loss(self, batch: Batch, occluder: Occluder) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            truth = make_collages(mirror_half(batch, self.data.faces.aus), occluder, self._scenes)
        cells = self.network(truth.images)
        with torch.autocast(self.device.type, enabled=False):
            return detection_loss(cells, truth)

    def observe(self, batch: Batch, occluder: Occluder) -> DetectorObservations:
        network = YuNet().to(self.device)
        network.load_state_dict(self._blended())
        return observe_detector(network, batch, occluder, self._held_out_scenes)

    def compute_metrics(self, observed: DetectorObservations) -> dict[str, float]:
        figures = observed.figures()
        return {**figures, "score": figures["found"] - 0.2 * figures["alignment_error"]}

    def configure_optimizers(self) -> Any:
        # With batch normalisation folded in, layers differ a hundredfold in size. Each steps by its own.
        rate = self.recipe.learning_rate
        groups = [
            {"params": [tensor], "lr": rate * float(tensor.detach().square().mean().sqrt())}
            for tensor in self.network.parameters()
            if tensor.requires_grad
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=self.recipe.weight_decay)
        schedule = self.recipe.create_schedule(optimizer, self.epochs * len(self.data.train_dataloader()))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
