"""The landmark network: a position, a sigma and a visibility for each of 70 points."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.errors import OccawareError, first_line
from occaware.faces.chips import CHIP_FACE
from occaware.faces.landmarks import COUNT
from occaware.tensors import cell_centres

_INITIAL_SIGMA = 0.05


@dataclass
class FacePartArchitecture:
    backbone: str
    size: int
    width: int


class Landmarks(NamedTuple):
    points: Tensor  # (n, 70, 2) in chip units, -1 to 1
    sigma: Tensor  # (n, 70) in chip units
    visibility_logits: Tensor  # (n, 70)
    confidence_logit: Tensor  # (n,): is this a face whose landmarks can be followed?


class _Depthwise(nn.Conv2d):
    """On a map smaller than its kernel, oneDNN's backward pass is fast only if we do the padding."""

    def forward(self, maps: Tensor) -> Tensor:
        if not (self.training and maps.is_cpu and min(maps.shape[2:]) < self.kernel_size[0]):
            return super().forward(maps)
        padded = functional.pad(maps, self._reversed_padding_repeated_twice)
        return functional.conv2d(padded, self.weight, self.bias, self.stride, 0, self.dilation, self.groups)


def create_trunk(name: str, pretrained: bool, stages: tuple[int, ...]) -> tuple[nn.Module, list[int]]:
    """A timm model that returns the feature maps of these stages, and their channel counts."""
    if not timm.is_model(name) or ":" in name:  # a hub or folder prefix would load from elsewhere
        raise OccawareError(f"the backbone {name} is not a timm model name")
    try:
        trunk: Any = timm.create_model(name, pretrained, features_only=True, out_indices=stages)
    except Exception as error:  # timm, the hub client and its HTTP library each raise their own
        raise OccawareError(
            f"the backbone {name} cannot be loaded ({first_line(error)}); "
            "model.pretrained=false needs no download"
        ) from None
    container, _, last = trunk.feature_info.module_name()[-1].partition(".")
    if container == "blocks" and hasattr(trunk, container):  # MobileNets would run the unused rest
        trunk.blocks = trunk.blocks[: int(last.partition(".")[0]) + 1]
    for module in trunk.modules():
        if type(module) is nn.Conv2d and module.groups > 1:
            module.__class__ = _Depthwise
    return trunk, trunk.feature_info.channels()


class Normalise(nn.Module):
    """From RGB in 0 to 1 to what ImageNet weights expect, in the faster memory layout."""

    gain: Tensor
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        self.register_buffer("gain", 1 / std, persistent=False)
        self.register_buffer("offset", -mean / std, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images * self.gain + self.offset).contiguous(memory_format=torch.channels_last)


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FacePartNetwork(nn.Module):
    """Each landmark attends to a map at stride 8, and reads its outputs from what it finds there."""

    cells: Tensor

    def __init__(self, architecture: FacePartArchitecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        self.normalise = Normalise()
        self.trunk, channels = create_trunk(architecture.backbone, pretrained, (-3, -2, -1))
        self.lateral = nn.ModuleList(_block(count, width, 1) for count in channels)
        self.merge = nn.ModuleList(_block(width, width, 3) for _ in channels)
        self.attend = nn.Conv2d(width, COUNT, 1)
        self.local = nn.Parameter(torch.zeros(COUNT, width, 4))
        last = nn.Linear(256, COUNT * 4 + 1)
        self.whole = nn.Sequential(nn.Linear(channels[-1], 256), nn.ReLU(), last)
        nn.init.zeros_(last.weight)

        cells = cell_centres(-(-architecture.size // 8))
        self.register_buffer("cells", cells, persistent=False)
        self.prior = nn.Parameter(-4 * torch.cdist(torch.tensor(CHIP_FACE).float(), cells) ** 2)

    def forward(self, images: Tensor) -> Landmarks:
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
            return Landmarks(
                points, _INITIAL_SIGMA * torch.exp(0.5 * out[..., 2]), out[..., 3], whole[:, 0].float()
            )
