"""timm's backbones, and the normalisation that each was trained with."""

import math
from functools import cache
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.errors import OccawareError, first_line
from occaware.core.spec import Normalisation

_SMALL_MAP = 16  # cells


class _Depthwise(nn.Conv2d):
    """On small maps oneDNN's backward pass is slow, so a CPU trains them as one matrix per channel."""

    def __init__(self, plain: Any) -> None:
        shape = (plain.in_channels, plain.out_channels, plain.kernel_size)
        super().__init__(*shape, plain.stride, plain.padding, plain.dilation, plain.groups, device="meta")
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, maps: Tensor) -> Tensor:
        per_channel = self.groups == self.in_channels == self.out_channels and self.bias is None
        if not (
            self.training and maps.is_cpu and per_channel and maps.shape[2] * maps.shape[3] <= _SMALL_MAP
        ):
            return super().forward(maps)
        taps = _taps(*maps.shape[2:], self.kernel_size, self.stride, self.padding, self.dilation).to(
            maps.dtype
        )
        matrices = (self.weight.flatten(1) @ taps.flatten(1)).unflatten(1, (taps.shape[1], -1))
        result: Tensor = maps.flatten(2).transpose(0, 1).contiguous() @ matrices
        return (
            result.transpose(0, 1)
            .reshape(len(maps), -1, *taps.shape[2:])
            .contiguous(memory_format=torch.channels_last)
        )


@cache
def _taps(height: int, width: int, kernel: Any, stride: Any, padding: Any, dilation: Any) -> Tensor:
    """(kernel cells, input cells, output height, output width): 1 where a weight joins the two."""
    cells = torch.eye(height * width).view(-1, 1, height, width)
    weights = torch.eye(math.prod(kernel)).view(-1, 1, *kernel)
    return functional.conv2d(cells, weights, None, stride, padding, dilation).transpose(0, 1).contiguous()


def _require_timm_name(name: str) -> None:
    if not timm.is_model(name) or ":" in name:  # a hub or folder prefix would load from elsewhere
        raise OccawareError(f"the backbone {name} is not a timm model name")


def backbone_normalisation(name: str) -> Normalisation:
    _require_timm_name(name)
    try:
        config = timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    except RuntimeError as error:
        raise OccawareError(f"the backbone {name} cannot be loaded ({first_line(error)})") from None
    return Normalisation(tuple(config.mean), tuple(config.std))


def create_trunk(name: str, pretrained: bool, stages: tuple[int, ...]) -> tuple[nn.Module, list[int]]:
    """A timm model that returns the feature maps of these stages, and their channel counts."""
    _require_timm_name(name)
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
    hooked = trunk.feature_info.module_name()  # timm may read these layers through hooks
    for path, module in list(trunk.named_modules()):
        if type(module) is nn.Conv2d and module.groups > 1 and path not in hooked:
            trunk.set_submodule(path, _Depthwise(module))
    return trunk, trunk.feature_info.channels()


def early_layers(trunk: Any, stages: int) -> list[nn.Module]:
    """Those with weights, up to the end of the trunk's first feature stages."""
    if stages <= 0:
        return []
    info = trunk.feature_info.info
    end = f"{info[min(stages, len(info)) - 1]['module']}.".replace(".", "_")
    modules = list(trunk.named_modules())
    last = max(i for i, (name, _) in enumerate(modules) if f"{name}.".replace(".", "_").startswith(end))
    return [module for _, module in modules[: last + 1] if list(module.parameters(recurse=False))]


class Normalise(nn.Module):
    """From RGB in 0 to 1 to what a backbone expects, in the faster memory layout."""

    gain: Tensor
    offset: Tensor

    def __init__(self, normalisation: Normalisation) -> None:
        super().__init__()
        mean, std = torch.tensor([normalisation.mean, normalisation.std])[..., None, None]
        self.register_buffer("gain", 1 / std, persistent=False)
        self.register_buffer("offset", -mean / std, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return (images * self.gain + self.offset).contiguous(memory_format=torch.channels_last)
