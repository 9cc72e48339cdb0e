"""The landmark network: a position, a sigma and a visibility for each of 70 points."""

import math
from dataclasses import asdict, dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.alignment import CHIP_FACE
from occaware.core.faces import LANDMARK_OUTPUTS
from occaware.core.landmarks import COUNT
from occaware.core.spec import ModelSpec
from occaware.data.tensors import cell_centres
from occaware.models.backbones import Normalise, backbone_normalisation, create_trunk
from occaware.models.network import Network, NetworkOutputs

_INITIAL_SIGMA = 0.05


@dataclass
class FacePartArchitecture:
    backbone: str
    size: int
    width: int


def landmark_spec(architecture: FacePartArchitecture) -> ModelSpec:
    normalisation = backbone_normalisation(architecture.backbone)
    return ModelSpec(
        "face_parts", "landmarks", asdict(architecture), LANDMARK_OUTPUTS, normalisation=normalisation
    )


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FacePartNetwork(Network):
    """Each landmark attends to a map at stride 8, and reads its outputs from what it finds there."""

    cells: Tensor

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        self.architecture = architecture = FacePartArchitecture(**spec.architecture)
        width = architecture.width
        self.normalise = Normalise(spec.normalisation)
        self.trunk, channels = create_trunk(architecture.backbone, pretrained, (-3, -2, -1))
        self.lateral = nn.ModuleList(_block(count, width, 1) for count in channels)
        self.merge = nn.ModuleList(_block(width, width, 3) for _ in channels)
        self.attend = nn.Conv2d(width, COUNT, 1)
        self.local = nn.Parameter(torch.zeros(COUNT, width, 4))
        last = nn.Linear(256, COUNT * 4 + 1)
        self.whole = nn.Sequential(nn.Linear(channels[-1], 256), nn.ReLU(), last)
        nn.init.zeros_(last.weight)

        cells = cell_centres(math.ceil(architecture.size / 8))
        self.register_buffer("cells", cells, persistent=False)
        self.prior = nn.Parameter(-4 * torch.cdist(torch.tensor(CHIP_FACE).float(), cells) ** 2)

    def forward(self, images: Tensor) -> NetworkOutputs:
        """(n, 3, side, side) RGB chips from 0 to 1, of any size."""
        if images.shape[-1] != self.architecture.size:
            images = functional.interpolate(images, self.architecture.size, mode="bilinear")
        maps = self.trunk(self.normalise(images))
        features = self.merge[2](self.lateral[2](maps[2]))
        for level in (1, 0):
            above = functional.interpolate(features, maps[level].shape[-2:], mode="bilinear")
            features = self.merge[level](self.lateral[level](maps[level]) + above)
        attention, whole = self.attend(features), self.whole(maps[2].mean((2, 3)))
        with torch.autocast(images.device.type, enabled=False):  # positions need full precision
            attention = (attention.float().flatten(2) + self.prior).softmax(-1)
            found = attention @ features.float().flatten(2).mT
            out = (found.transpose(0, 1) @ self.local).transpose(0, 1) + whole[:, 1:].float().unflatten(
                1, (COUNT, 4)
            )
            points = attention @ self.cells + 0.05 * out[..., :2]
            return NetworkOutputs(
                points, _INITIAL_SIGMA * torch.exp(0.5 * out[..., 2]), out[..., 3], whole[:, 0].float()
            )
