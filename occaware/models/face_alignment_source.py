"""face-alignment's network as a second source of landmarks and part scores."""

from typing import Any

import torch
from torch import Tensor, nn

from occaware.core.errors import OccawareError, first_line
from occaware.data.tensors import cell_centres
from occaware.models.crops import crop
from occaware.models.network import NetworkOutputs

_SIDE = 256
# Centre x and y, half width and half height, in chip units. The library crops 2.05 times a detector's
# box, and moves it up by 0.12 of the box's height.
_WINDOW = (0.0, -0.35, 1.72, 1.72)
_UNSTORED_WINDOW = (0.0, 0.0, 1.25, 1.25)  # what checkpoints that hold none were trained with
_FACES_AT_ONCE = 32  # each takes about 40 MB
_SHARPNESS = 20.0


def _fill_in_window(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state.setdefault(f"{prefix}window", torch.tensor(_UNSTORED_WINDOW))


class FaceAlignmentSource(nn.Module):
    """Runs in batches and is stored in the checkpoint, as our own model is.

    Heat-map peaks stand in for visibility, and their spread for sigma. Neither is a probability.
    """

    window: Tensor

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.register_buffer("window", torch.tensor(_WINDOW))
        self.register_load_state_dict_pre_hook(_fill_in_window)  # type: ignore[no-untyped-call]
        import face_alignment
        from face_alignment.models import FAN

        if not pretrained:
            self.fan = FAN(4)
            return
        try:
            self.fan = face_alignment.FaceAlignment(
                face_alignment.LandmarksType.TWO_D, device="cpu", face_detector="folder", compile=False
            ).face_alignment_net
        except OSError as error:
            raise OccawareError(
                f"face-alignment's weights cannot be downloaded ({first_line(error)}); put its 2DFAN4 "
                f"file in {torch.hub.get_dir()}/checkpoints"
            ) from None

    def _heat_maps(self, images: Tensor) -> Tensor:
        windows = self.window.expand(images.shape[0], -1)
        maps: Tensor = self.fan(crop(images, windows, (_SIDE, _SIDE)))[-1]
        return maps.float()

    def forward(self, images: Tensor) -> NetworkOutputs:
        pieces = [images] if torch.compiler.is_exporting() else images.split(_FACES_AT_ONCE)
        maps = torch.cat([self._heat_maps(piece) for piece in pieces])
        cells = self.window[:2] + cell_centres(maps.shape[-1], maps.device) * self.window[2:]
        with torch.autocast(images.device.type, enabled=False):
            weights = (_SHARPNESS * maps.flatten(2)).softmax(-1)
            points = weights @ cells
            variance = (weights @ cells.square() - points.square()).mean(-1, keepdim=True)
        peaks = maps.flatten(2).amax(-1, keepdim=True).clamp(0.001, 0.999)
        found = torch.cat([points, variance.clamp(min=1e-6).sqrt(), torch.logit(peaks)], -1)
        pupils = [found[:, start : start + 6].mean(1, keepdim=True) for start in (36, 42)]
        found = torch.cat([found, *pupils], 1)
        return NetworkOutputs(found[..., :2], found[..., 2], found[..., 3], found[..., 3].amax(1))
