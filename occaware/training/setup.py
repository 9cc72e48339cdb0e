"""From a job's settings, and the checkpoint that it starts from, to its network and Lightning module."""

from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from occaware.core.errors import OccawareError
from occaware.data.store import FaceSet
from occaware.models.au_network import AUNetwork
from occaware.models.checkpoint import Checkpoint
from occaware.models.gated_parts import GatedArchitecture, GatedPartsNetwork, gated_spec
from occaware.models.landmarks import FacePartArchitecture, FacePartNetwork, landmark_spec
from occaware.models.loading import load_network, trained_source
from occaware.models.single_pass import SinglePassArchitecture, SinglePassNetwork, single_pass_spec
from occaware.training.data_module import FaceDataModule
from occaware.training.gated_module import GatedModule
from occaware.training.jobs import AUJob, FacePartJob, GatedModel, SinglePassJob, SinglePassModel
from occaware.training.landmark_module import FacePartModule
from occaware.training.module import FaceModule
from occaware.training.single_pass_module import SinglePassModule

type AnyJob = AUJob | SinglePassJob | FacePartJob
SHIPPED_PARTS = "face_parts"


def continuing(job: AnyJob, start: Checkpoint) -> AnyJob:
    """With the network that the checkpoint brings, whatever the experiment's own is."""
    architecture = start.spec.architecture
    if isinstance(job, FacePartJob):
        return replace(job, model=replace(job.model, **architecture))
    settings = dict(vars(job))
    model: dict[str, Any] = {"pretrained": job.model.pretrained, "face_parts": job.model.face_parts}
    if start.spec.network == "gated_parts":
        model["sigma_radius"] = job.model.sigma_radius if isinstance(job, AUJob) else None
        settings["model"] = GatedModel(**architecture, **model)
        return AUJob(**settings)
    if job.model.face_parts:
        raise OccawareError(f"model.face_parts does not apply: {job.init_from} finds its own landmarks")
    settings["model"] = SinglePassModel(**architecture, **model)
    return SinglePassJob(**settings)


def create_module(
    job: AnyJob, faces: FaceSet, start: Checkpoint | None, resumed: Checkpoint | None
) -> FaceModule[Any, Any]:
    """A `resumed` run keeps the spec that it began with, whatever a new one would get."""
    if isinstance(job, FacePartJob):
        _require_landmarks(faces)
        begun = resumed or start
        spec = None if begun else landmark_spec(_narrowed(job.model, FacePartArchitecture))
        parts = FacePartNetwork(spec, job.model.pretrained) if spec else _loaded(begun, FacePartNetwork)
        return FacePartModule(parts, _data(job, faces), job.recipe, job.settings())

    parent = _loaded(start, AUNetwork) if start and job.recipe.follow_parent else None  # type: ignore[type-abstract]
    aus = sorted({*_learnable_aus(faces), *(parent.spec.aus if parent else ())})
    aus = list(resumed.spec.aus) if resumed else aus
    data = _data(job, faces.with_aus(aus))
    if isinstance(job, SinglePassJob):
        network = _single_pass_network(job.model, resumed or start, aus, _labelled_outputs(faces))
        return SinglePassModule(network, data, job.recipe, job.settings(), parent)
    gated = _gated_network(job.model, resumed or start, aus)
    return GatedModule(gated, data, job.recipe, job.settings(), parent, job.model.sigma_radius)


def _data(job: AnyJob, faces: FaceSet) -> FaceDataModule:
    return FaceDataModule(faces, job.occlusion, job.recipe.batch_size, job.seed, job.trainer.loading)


def _loaded[T](checkpoint: Checkpoint | None, kind: type[T]) -> T:
    network = checkpoint and load_network(checkpoint)
    assert isinstance(network, kind)
    return network


def _narrowed[T](settings: Any, kind: type[T]) -> T:
    return kind(**{field.name: getattr(settings, field.name) for field in fields(kind)})  # type: ignore[arg-type]


def _gated_network(model: GatedModel, begun: Checkpoint | None, aus: list[str]) -> GatedPartsNetwork:
    if begun is None:
        spec = gated_spec(_narrowed(model, GatedArchitecture), aus)
        return GatedPartsNetwork(spec, model.pretrained, trained_source(model.face_parts or SHIPPED_PARTS))
    network = _loaded(begun, GatedPartsNetwork).with_aus(aus)
    if model.face_parts:
        network.use_source(trained_source(model.face_parts))
    return network


def _single_pass_network(
    model: SinglePassModel, begun: Checkpoint | None, aus: list[str], labelled: list[str]
) -> SinglePassNetwork:
    if begun is not None:
        return _loaded(begun, SinglePassNetwork).with_aus(aus, labelled)
    spec = single_pass_spec(_narrowed(model, SinglePassArchitecture), aus, labelled)
    source = trained_source(model.face_parts or SHIPPED_PARTS)
    if isinstance(source, FacePartNetwork) and source.architecture == model.of_landmarks:
        network = SinglePassNetwork(replace(spec, normalisation=source.spec.normalisation))
        network.face_parts.load_state_dict(source.state_dict())
        return network
    if model.face_parts:
        raise OccawareError(f"model.face_parts must be a face part model with {asdict(model.of_landmarks)}")
    return SinglePassNetwork(spec, model.pretrained)


def _labelled_outputs(faces: FaceSet) -> list[str]:
    targets = faces.targets[faces.rows("train")]
    given = {
        "intensities": (targets.intensities > 0).any(),
        "head_pose": np.isfinite(targets.head_pose).any(0).all(),
    }
    return [name for name, known in given.items() if known]


def _learnable_aus(faces: FaceSet) -> list[str]:
    """Those with both answers among the training labels."""
    labels = faces.labels(faces.rows("train"), faces.aus)
    aus = [
        au
        for au, column in zip(faces.aus, labels.T, strict=True)
        if (column == 0).any() and (column == 1).any()
    ]
    if not aus:
        raise OccawareError(
            "no AU column has both a 1 and a 0 in the training split, so there is nothing to learn"
        )
    for split in ("val", "test"):
        if not (faces.labels(faces.rows(split), aus) == 1).any():
            raise OccawareError(
                f"the {split} split has no face with an AU present; add faces or choose other splits"
            )
    return aus


def _require_landmarks(faces: FaceSet) -> None:
    for split in ("train", "val"):
        rows = faces.rows(split)
        if not np.any(faces.read(rows[:: max(1, len(rows) // 64)])["labelled"]):
            raise OccawareError(
                f"the face part model needs landmark columns (x_0 ... y_67) in the {split} split"
            )
