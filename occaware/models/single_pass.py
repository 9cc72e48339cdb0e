"""The single-pass network: one trunk for landmarks, visibility, AUs, intensities and head pose."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.alignment import CHIP_FACE, ChipGeometry
from occaware.core.calibration import Calibration
from occaware.core.errors import require_choice, require_positive
from occaware.core.faces import OUTPUTS
from occaware.core.landmarks import COUNT
from occaware.core.spec import ModelSpec
from occaware.models.au_network import AUNetwork
from occaware.models.backbones import backbone_normalisation, early_layers
from occaware.models.landmarks import (
    FacePartArchitecture,
    FacePartNetwork,
    LandmarkFeatures,
    conv_block,
    landmark_spec,
)
from occaware.models.network import NetworkOutputs

OPTIONAL_OUTPUTS = ("intensities", "head_pose")  # a model has these if its data labels them
_PER_LANDMARK = 8  # features that each landmark gives the AU head
_POSE_WIDTH, _POSE_DEGREES = 96, 20.0
_ALL_STAGES = 4
# Where AUs show: each brow, between the brows, each eye, the nose, the upper lip, each lip corner, the chin.
_REGIONS = (
    *(range(17, 21), range(23, 27), (21, 22, 27), range(36, 42), range(42, 48), range(28, 36)),
    *(range(49, 54), (48, 59, 60), (54, 55, 64), (7, 8, 9, 56, 57, 58)),
)


@dataclass
class SinglePassArchitecture(FacePartArchitecture):
    hidden: int
    gate: str

    def __post_init__(self) -> None:
        require_choice("model.gate", self.gate, ("none", "visibility"))
        require_positive(**{f"model.{name}": getattr(self, name) for name in ("size", "width", "hidden")})

    @property
    def of_landmarks(self) -> FacePartArchitecture:
        return FacePartArchitecture(self.backbone, self.size, self.width)


def single_pass_spec(
    architecture: SinglePassArchitecture, aus: Sequence[str], labelled: Collection[str]
) -> ModelSpec:
    """`labelled` names the optional outputs that it can learn."""
    return ModelSpec(
        task="action_units",
        network="single_pass",
        architecture=asdict(architecture),
        outputs=tuple(name for name in OUTPUTS if name in labelled or name not in OPTIONAL_OUTPUTS),
        chip=ChipGeometry(architecture.size),
        normalisation=backbone_normalisation(architecture.backbone),
        aus=tuple(aus),
        calibration=Calibration.unfitted(True, len(aus)),
    )


class SinglePassNetwork(AUNetwork):
    """The AU head reads the features that the landmarks attend to, so it moves with the face in its chip."""

    per_au_layers = ("output", "intensity")
    regions: Tensor
    mean_face: Tensor

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        self.architecture = architecture = SinglePassArchitecture(**spec.architecture)
        parts = replace(landmark_spec(architecture.of_landmarks), normalisation=spec.normalisation)
        self.face_parts = FacePartNetwork(parts, pretrained)
        width, (_, middle, deep) = architecture.width, self.face_parts.channels

        self.at_landmarks = nn.Parameter(torch.randn(COUNT, width, _PER_LANDMARK) / width**0.5)
        self.in_regions = conv_block(middle + width, width, 3)
        features = COUNT * _PER_LANDMARK + len(_REGIONS) * width + deep
        self.hidden = nn.Sequential(nn.Linear(features, architecture.hidden), nn.ReLU())
        self.output = nn.Linear(architecture.hidden, len(spec.aus))
        if "intensities" in spec.outputs:
            self.intensity = nn.Linear(architecture.hidden, len(spec.aus))
        # Head pose and clarity.
        self.view = nn.Sequential(
            nn.Linear(2 * COUNT + self.face_parts.WHOLE_WIDTH, _POSE_WIDTH),
            nn.ReLU(),
            nn.Linear(_POSE_WIDTH, 4),
        )
        regions = torch.tensor([[(i in region) / len(region) for i in range(COUNT)] for region in _REGIONS])
        self.register_buffer("regions", regions, persistent=False)
        self.register_buffer("mean_face", torch.tensor(CHIP_FACE, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor) -> NetworkOutputs:
        found, features = self.face_parts.read(images)
        seen = found.visibility_logits.detach().sigmoid()
        hidden = self.au_features(
            features, seen if self.architecture.gate == "visibility" else torch.ones_like(seen)
        )
        with torch.autocast(images.device.type, enabled=False):
            shape = found.landmarks.detach() - self.mean_face
            shape = 5 * (shape - shape.mean(1, keepdim=True)).flatten(1)
            view = self.view(torch.cat([shape, features.whole.float()], 1))
        return found._replace(
            logits=self.output(hidden).float(),
            intensities=self.intensity(hidden).float() if "intensities" in self.spec.outputs else None,
            head_pose=_POSE_DEGREES * view[:, :3] if "head_pose" in self.spec.outputs else None,
            clarity_logit=view[:, 3],
        )

    def au_features(self, features: LandmarkFeatures, gates: Tensor) -> Tensor:
        """(n, hidden), from features that each pass their landmarks' (n, 70) gates."""
        at_landmarks = (features.at_landmarks.transpose(0, 1) @ self.at_landmarks).transpose(0, 1)
        maps = self.in_regions(torch.cat(features.middle, 1))
        attention = (self.regions @ features.attention.detach()).unflatten(2, (self.face_parts.side, -1))
        coarse = functional.avg_pool2d(attention, 2, ceil_mode=True) * 4
        in_regions = coarse.flatten(2) @ maps.flatten(2).mT
        gated = [
            0.5 * at_landmarks * gates[..., None],
            in_regions * (gates @ self.regions.T)[..., None],
            features.deep * gates.mean(1, keepdim=True),
        ]
        hidden: Tensor = self.hidden(torch.cat([values.flatten(1) for values in gated], 1))
        return hidden

    def freeze_stages(self, count: int) -> None:
        """From four stages on, only the AU head learns: landmarks, visibility and head pose stay exact."""
        self.freeze(
            [self.face_parts, self.view]
            if count >= _ALL_STAGES
            else early_layers(self.face_parts.trunk, count)
        )

    def rebuilt(self, spec: ModelSpec) -> SinglePassNetwork:
        return SinglePassNetwork(spec)
