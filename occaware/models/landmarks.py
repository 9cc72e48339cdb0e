"""The landmark network: a position, a sigma and a visibility for each of 70 points."""

import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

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


def conv_block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(maps: Tensor, side: int) -> Tensor:
    if side == 2 * maps.shape[-1]:  # the same values, but ONNX Runtime has a fast path for a factor
        return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
    return functional.interpolate(maps, side, mode="bilinear")


class LandmarkFeatures(NamedTuple):
    """What the landmarks were read from, for further heads."""

    attention: Tensor  # (n, 70, cells) over the map at stride 8
    at_landmarks: Tensor  # (n, 70, width)
    middle: tuple[Tensor, Tensor]  # maps at stride 16: the trunk's own, and the merged one
    deep: Tensor  # (n, channels): the mean of the trunk's last map
    whole: Tensor  # (n, WHOLE_WIDTH), from `deep`


class FacePartNetwork(Network):
    """Each landmark attends to a map at stride 8, and reads its outputs from what it finds there."""

    WHOLE_WIDTH = 256
    cells: Tensor

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        self.architecture = architecture = FacePartArchitecture(**spec.architecture)
        width = architecture.width
        self.normalise = Normalise(spec.normalisation)
        self.trunk, channels = create_trunk(architecture.backbone, pretrained, (-3, -2, -1))
        self.channels, self.side = channels, math.ceil(architecture.size / 8)
        self.lateral = nn.ModuleList(conv_block(count, width, 1) for count in channels)
        self.merge = nn.ModuleList(conv_block(width, width, 3) for _ in channels)
        self.attend = nn.Conv2d(width, COUNT, 1)
        self.local = nn.Parameter(torch.zeros(COUNT, width, 4))
        last = nn.Linear(self.WHOLE_WIDTH, COUNT * 4 + 1)
        self.whole = nn.Sequential(nn.Linear(channels[-1], self.WHOLE_WIDTH), nn.ReLU(), last)
        nn.init.zeros_(last.weight)

        cells = cell_centres(self.side)
        self.register_buffer("cells", cells, persistent=False)
        self.prior = nn.Parameter(-4 * torch.cdist(torch.tensor(CHIP_FACE).float(), cells) ** 2)

    def forward(self, images: Tensor) -> NetworkOutputs:
        """(n, 3, side, side) RGB chips from 0 to 1, of any size."""
        return self.read(images)[0]

    def read(self, images: Tensor) -> tuple[NetworkOutputs, LandmarkFeatures]:
        if images.shape[-1] != self.architecture.size:
            images = functional.interpolate(images, self.architecture.size, mode="bilinear")
        maps = self.trunk(self.normalise(images))
        merged = {2: self.merge[2](self.lateral[2](maps[2]))}
        for level in (1, 0):
            above = _enlarged(merged[level + 1], maps[level].shape[-1])
            merged[level] = self.merge[level](self.lateral[level](maps[level]) + above)
        deep = maps[2].mean((2, 3))
        attention, hidden = self.attend(merged[0]), self.whole[:-1](deep)
        whole = self.whole[-1](hidden).float()
        with torch.autocast(images.device.type, enabled=False):  # positions need full precision
            attention = (attention.float().flatten(2) + self.prior).softmax(-1)
            found = attention @ merged[0].float().flatten(2).mT
            out = (found.transpose(0, 1) @ self.local).transpose(0, 1) + whole[:, 1:].unflatten(1, (COUNT, 4))
            points = attention @ self.cells + 0.05 * out[..., :2]
            sigma = _INITIAL_SIGMA * torch.exp(0.5 * out[..., 2])
        features = LandmarkFeatures(attention, found, (maps[1], merged[1]), deep, hidden)
        return NetworkOutputs(points, sigma, out[..., 3], whole[:, 0]), features
