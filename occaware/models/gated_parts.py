"""The gated AU network: a face part model, a branch and a gate per part, and one head."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import torch
from torch import Tensor, nn

from occaware.core.calibration import Calibration
from occaware.core.errors import require_choice, require_positive
from occaware.core.faces import LANDMARK_OUTPUTS
from occaware.core.facs import PARTS
from occaware.core.part_boxes import CROP_SIZES, CROPS
from occaware.core.spec import ModelSpec
from occaware.models.au_network import AUNetwork
from occaware.models.backbones import Normalise, backbone_normalisation, create_trunk, early_layers
from occaware.models.crops import Parts, crop, score_map
from occaware.models.face_alignment_source import FaceAlignmentSource
from occaware.models.landmarks import FacePartNetwork
from occaware.models.network import NetworkOutputs

LandmarkSource = FacePartNetwork | FaceAlignmentSource


@dataclass
class GatedArchitecture:
    backbone: str
    dropped_stages: int
    flatten: bool
    hidden: int
    gate: str
    share_eyes: bool
    context: bool
    spatial_gates: bool

    def __post_init__(self) -> None:
        require_choice("model.gate", self.gate, ("none", "visibility", "sigma"))
        require_positive(**{"model.hidden": self.hidden})


def gated_spec(architecture: GatedArchitecture, aus: Sequence[str]) -> ModelSpec:
    """Its `landmark_model` is filled in when the network gets its source of landmarks."""
    gated = architecture.gate != "none"
    return ModelSpec(
        task="action_units",
        network="gated_parts",
        architecture=asdict(architecture),
        outputs=(*LANDMARK_OUTPUTS, "logits"),
        normalisation=backbone_normalisation(architecture.backbone),
        aus=tuple(aus),
        calibration=Calibration.unfitted(gated, len(aus)),
        brows_need_eyes=gated and not (architecture.spatial_gates or architecture.context),
    )


class GatedPartsNetwork(AUNetwork):
    sigma_radius: Tensor
    mirror: Tensor

    def __init__(
        self, spec: ModelSpec, pretrained: bool = False, source: LandmarkSource | None = None
    ) -> None:
        """With no `source`, it gets an untrained one: the spec's landmark model, or else face-alignment's."""
        super().__init__(spec)
        self.architecture = architecture = GatedArchitecture(**spec.architecture)
        if source is None:
            source = FacePartNetwork(spec.landmark_model) if spec.landmark_model else FaceAlignmentSource()
        self.use_source(source)
        self.parts, self.normalise = Parts(), Normalise(spec.normalisation)
        self.crops = CROPS if architecture.context else PARTS
        self.branches = nn.ModuleDict()
        for name in self.crops:
            if not (name == "right_eye" and architecture.share_eyes):
                self.branches[name], _ = create_trunk(
                    architecture.backbone, pretrained, (-1 - architecture.dropped_stages,)
                )
        with torch.no_grad():
            maps = self.eval()._feature_maps(torch.zeros(1, 3, 8, 8), torch.zeros(1, len(CROPS), 4))
        features = sum(self._pooled(m).shape[1] for m in maps)
        self.hidden = nn.Sequential(nn.Linear(features, architecture.hidden), nn.ReLU(), nn.Dropout(0.1))
        self.output = nn.Linear(architecture.hidden, len(spec.aus))
        self.register_buffer("sigma_radius", torch.tensor(0.05))
        mirror = torch.ones(len(CROPS), 4)
        mirror[CROPS.index("right_eye"), 2] = -1 if architecture.share_eyes else 1
        self.register_buffer("mirror", mirror, persistent=False)
        self.train()

    def use_source(self, source: LandmarkSource) -> None:
        self.source = source
        self.freeze([source])
        landmark_model = source.spec if isinstance(source, FacePartNetwork) else None
        self.spec = replace(self.spec, landmark_model=landmark_model)

    def forward(self, images: Tensor, jitter: Tensor | None = None) -> NetworkOutputs:
        """In training, `jitter` (n, crops, 4) moves the boxes."""
        with torch.no_grad():
            found: NetworkOutputs = self.source(images)
        return found._replace(logits=self.classify(images, found, jitter))

    def landmark_scores(self, found: NetworkOutputs) -> Tensor:
        if self.architecture.gate == "sigma":
            return self.parts.sigma_scores(found, self.sigma_radius)
        if self.architecture.gate == "visibility":
            return found.visibility_logits.sigmoid()
        return torch.ones_like(found.sigma)

    def classify(self, images: Tensor, found: NetworkOutputs, jitter: Tensor | None = None) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            scores = self.landmark_scores(found)
            gates = self.parts.part_scores(scores)
            boxes = self.parts.boxes(found.landmarks) * self.mirror
            boxes = boxes if jitter is None else boxes + jitter * boxes[..., 2:].repeat(1, 1, 2)
        maps, features = self._feature_maps(images, boxes), []
        for i, name in enumerate(self.crops):
            if name == "context" or self.architecture.spatial_gates:
                gate = score_map(found.landmarks, scores, boxes[:, i], maps[i].shape[-2:])  # type: ignore[arg-type]
                pooled = self._pooled(maps[i] * gate)
            else:
                pooled = self._pooled(maps[i]) * gates[:, i, None]
            features.append(pooled)
        logits: Tensor = self.output(self.hidden(torch.cat(features, 1)))
        return logits.float()

    def _pooled(self, maps: Tensor) -> Tensor:
        if not self.architecture.flatten:
            return maps.mean((2, 3))
        # Scaled, so that the head learns at the same pace whatever the number of cells.
        return maps.permute(0, 2, 3, 1).flatten(1) / math.pow(maps.shape[2] * maps.shape[3], 0.75)

    def _feature_maps(self, images: Tensor, boxes: Tensor) -> list[Tensor]:
        crops = [
            self.normalise(crop(images, boxes[:, i], CROP_SIZES[name])) for i, name in enumerate(self.crops)
        ]
        maps = []
        if self.architecture.share_eyes:
            both = self.branches["left_eye"](torch.cat(crops[:2]))[0]
            maps = list(both.unflatten(0, (2, -1)).unbind(0))
        return maps + [self.branches[self.crops[i]](crops[i])[0] for i in range(len(maps), len(crops))]

    def freeze_stages(self, count: int) -> None:
        self.freeze(layer for trunk in self.branches.values() for layer in early_layers(trunk, count))

    def rebuilt(self, spec: ModelSpec) -> GatedPartsNetwork:
        return GatedPartsNetwork(spec, source=self.source)
