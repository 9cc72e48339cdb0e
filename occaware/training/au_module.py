"""Training any AU network: its AU loss, and the validation that calibrates it."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from occaware.core.arrays import Array
from occaware.core.decision import decide
from occaware.data.batches import Batch
from occaware.data.occlusion.placement import Occluder
from occaware.data.tensors import constant
from occaware.models.au_network import AUNetwork
from occaware.models.network import NetworkOutputs
from occaware.training import metrics
from occaware.training.calibration import fit_calibration, trust_in
from occaware.training.data_module import FaceDataModule
from occaware.training.losses import BalancedBCE, default_beta, masked_bce
from occaware.training.module import FaceModule
from occaware.training.observations import AUObservations, observe_aus
from occaware.training.recipe import Recipe


class AUModule[TrainedAUs: AUNetwork](FaceModule[TrainedAUs, AUObservations]):
    """A subclass gives its network's `loss`."""

    def __init__(
        self,
        network: TrainedAUs,
        data: FaceDataModule,
        recipe: Recipe,
        job: dict[str, Any],
        parent: AUNetwork | None = None,
    ) -> None:
        """A fine-tuned network follows its `parent` wherever the data says nothing, or too little."""
        super().__init__(network, data, recipe, job)
        aus = network.spec.aus
        self._columns = [data.faces.aus.index(au) for au in aus]
        beta = recipe.beta if recipe.beta is not None else default_beta(len(data.training_rows))
        self.criterion = BalancedBCE(data.faces.targets.aus[data.training_rows][:, self._columns], beta)
        self.validates_first = parent is not None
        self._inherited = [parent is not None and au in parent.spec.aus for au in aus]
        # In a list, so that it is neither trained nor stored.
        self._parents = [parent.with_aus(aus).eval()] if parent else []
        network.freeze_stages(recipe.frozen_stages)

    def of_learnt_aus(self, values: Tensor) -> Tensor:
        """From a column per AU of the data set to one per AU of the network."""
        return values[:, constant(self._columns, values)]

    @torch.no_grad()
    def parent_outputs(self, images: Tensor) -> NetworkOutputs | None:
        return self._parents[0].to(images.device)(images) if self._parents else None

    def inherited(self, per_au: Tensor | None) -> Tensor | None:
        """The parent's values, unknown for the AUs that it never had."""
        return None if per_au is None else torch.where(constant(self._inherited, per_au), per_au, torch.nan)

    def au_loss(self, found: NetworkOutputs, targets: Tensor, parent: NetworkOutputs | None) -> Tensor:
        assert found.logits is not None
        if parent is None:
            loss: Tensor = self.criterion(found.logits, targets)
            return loss
        # Unweighted, and through the parent's calibration, so that its thresholds go on holding.
        calibration = self._parents[0].spec.calibration
        assert calibration is not None and parent.logits is not None
        slope, offset = (constant(calibration.weights[:, term].tolist(), targets) for term in (0, -1))
        unlabelled = self.inherited((slope * parent.logits + offset).sigmoid())
        assert unlabelled is not None
        return masked_bce(slope * found.logits + offset, torch.where(targets.isnan(), unlabelled, targets))

    def observe(self, batch: Batch, occluder: Occluder) -> AUObservations:
        return observe_aus(self.network, batch, occluder)

    def compute_metrics(self, observed: AUObservations) -> dict[str, float]:
        spec, faces = self.network.spec, observed.faces
        assert spec.calibration is not None and faces.logits is not None
        labels = self.data.faces.labels(observed.rows, spec.aus)
        sizes = self.data.faces.picture_sizes[observed.rows]
        evidence = decide(spec, faces, sizes).evidence
        prior = self._parents[0].spec.calibration if self._parents else None
        calibration = fit_calibration(
            spec.calibration.aware, faces.logits, evidence, labels, prior, self._trust()
        )
        self.network.spec = replace(spec, calibration=calibration)
        decisions = decide(self.network.spec, faces, sizes)
        by_kind = [observed.kinds == kind for kind in np.unique(observed.kinds)]
        f1 = [metrics.defined_mean(metrics.f1(decisions.above_threshold[k], labels[k])) for k in by_kind]
        area = [metrics.defined_mean(metrics.pr_auc(decisions.probabilities[k], labels[k])) for k in by_kind]
        return {"f1": float(np.mean(f1)), "score": float(np.mean(area))}

    def _trust(self) -> Array:
        labels = self.data.faces.labels(self.data.validation_rows, self.network.spec.aus)
        return np.where(self._inherited, trust_in(labels), 1.0)
