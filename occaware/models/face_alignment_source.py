"""face-alignment's network as a second source of landmarks and part scores."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from occaware.core.errors import OccawareError, first_line
from occaware.data.tensors import cell_centres
from occaware.models.network import NetworkOutputs

_SIDE = 256
_WINDOW = 1.25  # FAN expects a looser crop than a chip
_SHARPNESS = 20.0


class FaceAlignmentSource(nn.Module):
    """Runs in batches and is stored in the checkpoint, as our own model is.

    Heat-map peaks stand in for visibility, and their spread for sigma. Neither is a probability.
    """

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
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

    def forward(self, images: Tensor) -> NetworkOutputs:
        margin = round(_SIDE * (1 - 1 / _WINDOW) / 2)
        inner = functional.interpolate(images, _SIDE - 2 * margin, mode="bilinear")
        maps = self.fan(functional.pad(inner, [margin] * 4))[-1].float()
        cells = cell_centres(maps.shape[-1], maps.device) * _WINDOW
        with torch.autocast(images.device.type, enabled=False):
            weights = (_SHARPNESS * maps.flatten(2)).softmax(-1)
            points = weights @ cells
            variance = (weights @ cells.square() - points.square()).mean(-1, keepdim=True)
        peaks = maps.flatten(2).amax(-1, keepdim=True).clamp(0.001, 0.999)
        found = torch.cat([points, variance.clamp(min=1e-6).sqrt(), torch.logit(peaks)], -1)
        pupils = [found[:, start : start + 6].mean(1, keepdim=True) for start in (36, 42)]
        found = torch.cat([found, *pupils], 1)
        return NetworkOutputs(found[..., :2], found[..., 2], found[..., 3], found[..., 3].amax(1))
