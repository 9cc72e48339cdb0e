"""The AU network: a face part model, a branch and a gate per part, and one head."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn

from occaware.checkpoint import Checkpoint, load_weights
from occaware.errors import require_choice, require_positive
from occaware.face_parts.boxes import CROP_SIZES, CROPS
from occaware.face_parts.crops import Parts, crop, score_map
from occaware.face_parts.loading import LandmarkSource, empty_source
from occaware.face_parts.network import FacePartNetwork, Landmarks, Normalise, create_trunk
from occaware.facs import PARTS


@dataclass
class AUArchitecture:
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


class AUNetwork(nn.Module):
    sigma_radius: Tensor
    mirror: Tensor

    def __init__(
        self, architecture: AUArchitecture, aus: list[str], source: LandmarkSource, pretrained: bool = False
    ) -> None:
        super().__init__()
        self.architecture, self.aus = architecture, aus
        self.use_source(source)
        self._frozen: list[nn.Module] = []
        self.parts, self.normalise = Parts(), Normalise()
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
        self.output = nn.Linear(architecture.hidden, len(aus))
        self.register_buffer("sigma_radius", torch.tensor(0.05))
        mirror = torch.ones(len(CROPS), 4)
        mirror[CROPS.index("right_eye"), 2] = -1 if architecture.share_eyes else 1
        self.register_buffer("mirror", mirror, persistent=False)
        self.train()

    def use_source(self, source: LandmarkSource) -> None:
        self.source = source.requires_grad_(False).eval()

    def forward(self, images: Tensor, jitter: Tensor | None = None) -> tuple[Tensor, Landmarks]:
        """(n, 3, side, side) RGB chips from 0 to 1, to (n, AUs) logits and the landmarks found.

        In training, `jitter` (n, crops, 4) moves the boxes.
        """
        with torch.no_grad():
            found = self.source(images)
        return self.classify(images, found, jitter), found

    def landmark_scores(self, found: Landmarks) -> Tensor:
        if self.architecture.gate == "sigma":
            return self.parts.sigma_scores(found, self.sigma_radius)
        if self.architecture.gate == "visibility":
            return found.visibility_logits.sigmoid()
        return torch.ones_like(found.sigma)

    def classify(self, images: Tensor, found: Landmarks, jitter: Tensor | None = None) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            scores = self.landmark_scores(found)
            gates = self.parts.part_scores(scores)
            boxes = self.parts.boxes(found.points) * self.mirror
            boxes = boxes if jitter is None else boxes + jitter * boxes[..., 2:].repeat(1, 1, 2)
        maps, features = self._feature_maps(images, boxes), []
        for i, name in enumerate(self.crops):
            if name == "context" or self.architecture.spatial_gates:
                gate = score_map(found.points, scores, boxes[:, i], maps[i].shape[-2:])  # type: ignore[arg-type]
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
        """Keeps each branch as it is up to the end of its first `count` feature stages."""
        for trunk in self.branches.values() if count > 0 else ():
            stages: Any = trunk.feature_info
            end = stages.info[min(count, len(stages.info)) - 1]["module"]
            modules = list(trunk.named_modules())
            last = max(
                i
                for i, (name, _) in enumerate(modules)
                if f"{name}.".replace(".", "_").startswith(f"{end}.".replace(".", "_"))
            )
            for _, module in modules[: last + 1]:
                if list(module.parameters(recurse=False)):
                    self._frozen.append(module.requires_grad_(False).eval())

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in (self.source, *self._frozen):
            module.eval()
        return self

    def describe(self) -> dict[str, Any]:
        ours = isinstance(self.source, FacePartNetwork)
        return {
            "task": "action_units",
            "architecture": asdict(self.architecture),
            "face_parts": asdict(self.source.architecture) if ours else None,  # type: ignore[arg-type]
            "aus": self.aus,
        }

    def with_aus(self, aus: list[str]) -> "AUNetwork":
        """A copy for another set of AUs; those in both keep their output weights."""
        other = AUNetwork(self.architecture, aus, self.source)
        state = self.state_dict()
        for name in ("output.weight", "output.bias"):
            rows = zip(aus, other.state_dict()[name], strict=True)
            state[name] = torch.stack(
                [state[name][self.aus.index(au)] if au in self.aus else new for au, new in rows]
            )
        other.load_state_dict(state)
        return other


def load_au_network(checkpoint: Checkpoint) -> AUNetwork:
    header = checkpoint.header
    network = AUNetwork(
        AUArchitecture(**header["architecture"]), header["aus"], empty_source(header["face_parts"])
    )
    load_weights(network, checkpoint)
    return network.eval()
