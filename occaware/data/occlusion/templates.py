"""The kinds of occluder, and their templates: drawn, or the user's RGBA cut-outs."""

import glob
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from occaware.core.alignment import CHIP_CENTRE, CHIP_SIZE, CHIP_SPAN
from occaware.core.arrays import Array
from occaware.core.errors import OccawareError
from occaware.data.occlusion.clutter import draw_backdrop, draw_clutter
from occaware.data.occlusion.hands import draw_hand
from occaware.data.occlusion.masks import draw_mask
from occaware.data.occlusion.regions import draw_region
from occaware.data.occlusion.sunglasses import draw_sunglasses
from occaware.media.canvas import Canvas
from occaware.media.images import IMAGE_SUFFIXES, list_files, read_image
from occaware.media.opencv import cv2


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Canvas, np.random.Generator, int], None]
    placement: str  # worn: bent to the face; held: put in front of a part; behind: fills the chip
    cutout_box: tuple[float, float, float, float]  # left, top, right, bottom on its canvas

    def canvas(self) -> Canvas:
        worn = self.placement == "worn"
        return Canvas(CHIP_SIZE, CHIP_CENTRE, CHIP_SPAN) if worn else Canvas(CHIP_SIZE)


KINDS = {
    "none": Kind(lambda canvas, rng, variant: None, "worn", (-1, -1, 1, 1)),
    "sunglasses": Kind(draw_sunglasses, "worn", (-0.8, -0.22, 0.8, 0.3)),
    "hand": Kind(draw_hand, "held", (-0.95, -0.95, 0.95, 1.0)),
    "mask": Kind(draw_mask, "worn", (-0.82, 0.12, 0.82, 1.36)),
    "clutter": Kind(draw_clutter, "held", (-0.8, -0.8, 0.8, 0.8)),
    "region": Kind(draw_region, "worn", (-0.8, -0.4, 0.8, 1.3)),
    "backdrop": Kind(draw_backdrop, "behind", (-1, -1, 1, 1)),
}


def drawn_templates(kind: str, count: int, seed: int) -> Array:
    """(count, size, size, 4) uint8, premultiplied."""
    templates = []
    for variant in range(1 if kind == "none" else count):
        canvas, rng = KINDS[kind].canvas(), np.random.default_rng([seed, variant, *kind.encode()])
        KINDS[kind].draw(canvas, rng, variant)
        # Often out of focus, or a model would learn that whatever is sharp is an occluder.
        templates.append(cv2.GaussianBlur(canvas.to_uint8(), (0, 0), 0.2 + 1.8 * rng.random() ** 2))
    return np.stack(templates)


def cutout_files(source: str) -> list[Path]:
    """The images in a folder, or those that match a pattern."""
    path = Path(source).expanduser()
    found = list_files(path, IMAGE_SUFFIXES) if path.is_dir() else map(Path, glob.glob(str(path)))
    if not (files := sorted(found)):
        raise OccawareError(f"{source}: no cut-out images there")
    return files


def cutout_templates(kind: str, source: str) -> Array:
    return np.stack([_fit_cutout(KINDS[kind], path) for path in cutout_files(source)])


def _fit_cutout(kind: Kind, path: Path) -> Array:
    rgba = read_image(path, "RGBA").astype(np.float32) / 255
    x, y, width, height = cv2.boundingRect((rgba[..., 3] > 0.1).astype(np.uint8))
    if not width or (kind.placement != "behind" and rgba[..., 3].min() == 1):
        raise OccawareError(f"{path}: a cut-out needs an object on a transparent background")
    rgba = rgba[y : y + height, x : x + width]
    rgba[..., :3] *= rgba[..., 3:]
    canvas = kind.canvas()
    corners = (canvas.to_pixels(np.reshape(kind.cutout_box, (2, 2))) + 0.5).round().astype(int)
    corner, size = corners[0], corners[1] - corners[0]
    if kind.placement == "held":  # keeps its proportions
        fitted = (np.array([width, height]) * min(size / (width, height))).astype(int).clip(1)
        corner, size = corner + (size - fitted) // 2, fitted
    window = np.s_[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
    canvas.pixels[window] = cv2.resize(rgba, size.tolist(), interpolation=cv2.INTER_AREA)
    return canvas.to_uint8()
