"""timm's backbones, and the normalisation that each was trained with."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.errors import OccawareError, first_line
from occaware.core.spec import Normalisation


class _Depthwise(nn.Conv2d):
    """On a map smaller than its kernel, oneDNN's backward pass is fast only if we do the padding."""

    def __init__(self, plain: Any) -> None:
        shape = (plain.in_channels, plain.out_channels, plain.kernel_size)
        super().__init__(*shape, plain.stride, plain.padding, plain.dilation, plain.groups, device="meta")
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, maps: Tensor) -> Tensor:
        if not (self.training and maps.is_cpu and min(maps.shape[2:]) < self.kernel_size[0]):
            return super().forward(maps)
        padded = functional.pad(maps, self._reversed_padding_repeated_twice)
        return functional.conv2d(padded, self.weight, self.bias, self.stride, 0, self.dilation, self.groups)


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
