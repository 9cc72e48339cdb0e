"""From pixels as files store them to the 8-bit RGB that a screen shows."""

from functools import cache, lru_cache
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from occaware.core.arrays import Array
from occaware.media.opencv import cv2

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

PQ, HLG = 16, 18  # HDR transfer functions, as ITU-T H.273 numbers them
TURNS = (0, 90, 180, 270)

_SENSOR_BITS = (8, 10, 12, 14, 16)
_BACKDROP = 128
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000  # ITU-R BT.2408
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_WHITE_LEVEL = 16_384  # of linear light in 16 bits, which leaves room for highlights
_KNEE = 0.75  # of white: brighter light is compressed


def eight_bit(pixels: Array) -> Array:
    """Cameras put 10, 12 or 14 bits into 16 and do not say so, so the brightest pixel decides."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels)
        pixels = (pixels * (255 if pixels.max() < 2 else 1)).clip(0, 65_535).round().astype(np.uint16)
    needed = int(pixels.max()).bit_length()
    bits = next((bits for bits in _SENSOR_BITS if bits >= needed), needed)
    return np.asarray((pixels.clip(0) >> (bits - 8)).astype(np.uint8))


def on_backdrop(rgba: Array) -> Array:
    """RGB, flat grey where it is transparent: the colours stored there are not what anyone saw."""
    alpha, rgb = rgba[..., 3], cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    if alpha.min() == 255 or alpha.max() == 0:  # screen grabs leave the fourth channel empty
        return rgb
    weight = alpha.astype(np.float32) / 255
    return cv2.blendLinear(rgb, np.full_like(rgb, _BACKDROP), weight, 1 - weight)


def turned(image: Array, degrees: int) -> Array:
    """Clockwise, by one of TURNS."""
    codes = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
    return cv2.rotate(image, codes[degrees]) if degrees else image


def from_hdr(rgb: Array, transfer: int) -> Array:
    """From PQ or HLG signals in BT.2020's colours to ordinary video's."""
    linear: Array = cv2.transform(cv2.LUT(rgb, _light_of_signal(transfer)), _BT2020_TO_BT709)
    return np.asarray(_signal_of_light()[linear])


@cache
def _light_of_signal(transfer: int) -> Array:
    """ITU-R BT.2100's curves. HLG's display gamma is taken per channel, where it should be of luminance."""
    signal = np.arange(256) / 255
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = _HLG_PEAK_NITS * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray((nits / _WHITE_NITS * _WHITE_LEVEL).clip(0, 65_535).round().astype(np.uint16))


@cache
def _signal_of_light() -> Array:
    light = np.arange(65_536) / _WHITE_LEVEL
    softened = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    return np.asarray((255 * np.where(light < _KNEE, light, softened) ** (1 / 2.4)).round().astype(np.uint8))


def needs_profile(image: Image.Image) -> bool:
    """Whether its colour profile is far enough from sRGB to be worth a conversion."""
    profile = image.info.get("icc_profile")
    return bool(profile) and image.mode in ("RGB", "CMYK") and _to_srgb(profile, image.mode) is not None


def in_srgb(image: Image.Image) -> Image.Image:
    transform = _to_srgb(image.info["icc_profile"], image.mode)
    return transform.apply(image) if transform else image


@lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCmsTransform | None:
    from PIL import ImageCms

    try:
        source = ImageCms.getOpenProfile(BytesIO(profile))
        name = ImageCms.getProfileDescription(source)
        if ("sRGB" in name or "P3" in name) and "linear" not in name.lower():  # P3 has sRGB's tone curve
            return None
        flags = ImageCms.Flags.NOCACHE  # threads share it
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags)
    except ImageCms.PyCMSError:  # a viewer ignores a broken profile too
        return None
