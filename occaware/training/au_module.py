"""Training any AU network: its class-balanced loss, and the validation that calibrates it."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from occaware.core.decision import decide
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import Occluder
from occaware.data.tensors import constant
from occaware.training import metrics
from occaware.training.calibration import fit_calibration
from occaware.training.data_module import FaceDataModule
from occaware.training.losses import BalancedBCE, default_beta
from occaware.training.module import FaceModule, Trained
from occaware.training.observations import AUObservations, observe_aus
from occaware.training.recipe import Recipe


class AUModule(FaceModule[Trained, AUObservations]):
    """A subclass gives its network's `loss`."""

    def __init__(self, network: Trained, data: FaceDataModule, recipe: Recipe, job: dict[str, Any]) -> None:
        super().__init__(network, data, recipe, job)
        self._columns = [data.faces.aus.index(au) for au in network.spec.aus]
        beta = recipe.beta if recipe.beta is not None else default_beta(len(data.training_rows))
        self.criterion = BalancedBCE(data.faces.targets.aus[data.training_rows][:, self._columns], beta)

    def of_learnt_aus(self, values: Tensor) -> Tensor:
        """From a column per AU of the data set to one per AU of the network."""
        return values[:, constant(self._columns, values)]

    def observe(self, batch: Batch, occluder: Occluder) -> AUObservations:
        return observe_aus(self.network, batch, occluder)

    def compute_metrics(self, observed: AUObservations) -> dict[str, float]:
        spec, faces = self.network.spec, observed.faces
        assert spec.calibration is not None and faces.logits is not None
        labels = self.data.faces.labels(observed.rows, spec.aus)
        sizes = self.data.faces.picture_sizes[observed.rows]
        evidence = decide(spec, faces, sizes).evidence
        calibration = fit_calibration(spec.calibration.aware, faces.logits, evidence, labels)
        self.network.spec = replace(spec, calibration=calibration)
        decisions = decide(self.network.spec, faces, sizes)
        by_kind = [observed.kinds == kind for kind in np.unique(observed.kinds)]
        f1 = [metrics.defined_mean(metrics.f1(decisions.above_threshold[k], labels[k])) for k in by_kind]
        area = [metrics.defined_mean(metrics.pr_auc(decisions.probabilities[k], labels[k])) for k in by_kind]
        return {"f1": float(np.mean(f1)), "score": float(np.mean(area))}
