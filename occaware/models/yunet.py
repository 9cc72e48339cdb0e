"""The face detector: YuNet (Wu, Peng and Yu, 2023), with its batch normalisation folded in."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.analysis.yunet import STRIDES, padded, strongest
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.core.spec import ModelSpec, Normalisation
from occaware.media.images import shrunk
from occaware.models.network import Network

YUNET_SPEC = ModelSpec("detector", "yunet", {}, normalisation=Normalisation((0, 0, 0), (1, 1, 1)))
_WIDTH = 64
_HEAD = (1, 4, 1, 10)  # channels of quality, box, objectness and points, in the original file's order


class Cells(NamedTuple):
    """What each cell of the three grids says of the face nearest to it. Positions are in pixels."""

    face_logits: Tensor  # (n, cells): is there a face?
    quality_logits: Tensor  # (n, cells): how well does the box overlap it?
    boxes: Tensor  # (n, cells, 4) left, top, right and bottom
    points: Tensor  # (n, cells, 10) x and y in turn of `analysis.yunet.FIVE_POINTS`
    anchors: Tensor  # (cells, 3) x, y and stride

    @property
    def scores(self) -> Tensor:
        return (self.face_logits.sigmoid() * self.quality_logits.sigmoid()).sqrt()

    def rows(self) -> Tensor:
        """(n, cells, 15), as `analysis.yunet.strongest` takes them."""
        corners, far_corners = self.boxes.mT.split(2, 1)
        return torch.cat([corners, far_corners - corners, self.points.mT, self.scores[:, None]], 1).mT


def _unit(inputs: int, outputs: int, relu: bool = True) -> nn.Sequential:
    depthwise = nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs)
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), depthwise, nn.ReLU(True) if relu else nn.Identity())


def _stage(inputs: int, outputs: int, pooled: bool = True) -> nn.Sequential:
    pool = nn.MaxPool2d(2) if pooled else nn.Identity()
    return nn.Sequential(pool, _unit(inputs, inputs), _unit(inputs, outputs))


class YuNet(Network):
    """Unlike the other networks, it reads whole pictures."""

    __call__: Callable[..., Cells]  # type: ignore[assignment]

    def __init__(self, spec: ModelSpec = YUNET_SPEC, pretrained: bool = False) -> None:
        super().__init__(spec)
        stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU(True), _unit(16, 16))
        early = [stem, _stage(16, 32), _stage(32, _WIDTH, pooled=False)]
        self.stages = nn.ModuleList([*early, *(_stage(_WIDTH, _WIDTH) for _ in STRIDES)])
        self.neck = nn.ModuleList(_unit(_WIDTH, _WIDTH) for _ in STRIDES)
        self.heads = nn.ModuleList(_unit(_WIDTH, sum(_HEAD), relu=False) for _ in STRIDES)

    def forward(self, images: Tensor) -> Cells:
        """(n, 3, height, width) RGB from 0 to 1. The sides are multiples of the largest stride."""
        maps = [images]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        maps = maps[-len(STRIDES) :]
        for level in reversed(range(len(STRIDES))):
            if level + 1 < len(STRIDES):
                maps[level] = maps[level] + functional.interpolate(maps[level + 1], scale_factor=2.0)
            maps[level] = self.neck[level](maps[level])
        raw = [head(features).flatten(2) for head, features in zip(self.heads, maps, strict=True)]
        # With the cells along the last axis, where ONNX Runtime broadcasts several times as fast.
        quality, box, face, points = torch.cat(raw, 2).float().split(_HEAD, 1)
        anchors = torch.cat([_anchors(*pair) for pair in zip(maps, STRIDES, strict=True)], 1)
        origins, strides = anchors[:2], anchors[2:]
        centres, halves = origins + strides * box[:, :2], strides / 2 * box[:, 2:].exp()
        boxes = torch.cat([centres - halves, centres + halves], 1)
        return Cells(
            face[:, 0], quality[:, 0], boxes.mT, (origins.repeat(5, 1) + strides * points).mT, anchors.T
        )

    @torch.no_grad()
    def find(self, image: Array, least_score: float, scales: Sequence[float] = (0.8, 0.25)) -> Array:
        """Rows as `analysis.yunet.YuNetNetwork` gives them, from an RGB picture seen at these scales."""
        found = []
        for scale in scales:
            pixels = torch.tensor(padded(shrunk(image, scale)), device=next(self.parameters()).device)
            rows = self(pixels[None].permute(0, 3, 1, 2) / 255).rows()[0].numpy(force=True)
            rows[:, :-1] /= scale
            found.append(rows[rows[:, -1] >= least_score])
        return strongest(np.vstack(found))


def _anchors(features: Tensor, stride: int) -> Tensor:
    rows, columns = (torch.arange(side, device=features.device).float() for side in features.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return stride * torch.stack(
        [x, y, torch.ones_like(x)],
    ).flatten(1)


def read_original(path: Path) -> YuNet:
    """With the weights of OpenCV's face_detection_yunet_2023mar.onnx."""
    import onnx

    network = YuNet()
    trunk = [*network.stages, *reversed(network.neck)]
    ours = [layer for part in trunk for layer in part.modules() if isinstance(layer, nn.Conv2d)]
    try:
        graph = onnx.load(path, load_external_data=False).graph
        tensors = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
        theirs = [
            {"weight": tensors[node.input[1]], "bias": tensors[node.input[2]]}
            for node in graph.node
            if node.op_type == "Conv"
        ]
        theirs[0]["weight"] = 255 * theirs[0]["weight"].flip(1)  # it reads BGR from 0 to 255
        for layer, state in zip(ours, theirs, strict=False):
            layer.load_state_dict(state)
        # It has a head for each output and stride, where we join the outputs of a stride.
        heads = [layer for layer in network.heads.modules() if isinstance(layer, nn.Conv2d)]
        for place, layer in enumerate(heads):
            parts = theirs[len(ours) + place :: len(heads)]
            layer.load_state_dict({name: torch.cat([part[name] for part in parts]) for name in parts[0]})
    except OSError:
        raise
    except Exception:  # protobuf, ONNX and torch each raise their own
        raise OccawareError(f"{path}: is not OpenCV's face_detection_yunet_2023mar.onnx") from None
    return network.eval()
