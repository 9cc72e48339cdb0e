"""Still images, as the upright 8-bit RGB that a viewer shows."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from occaware.core.arrays import Array
from occaware.core.errors import MediaError, first_line
from occaware.media.folders import list_files as list_files
from occaware.media.opencv import cv2
from occaware.media.pixels import HLG, PQ, eight_bit, from_hdr, in_srgb, needs_profile, on_backdrop

_HEIF_SUFFIXES = (".heic", ".heif", ".hif")
# What a file is expected to be. One with another suffix is still read if Pillow knows its content.
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    *_HEIF_SUFFIXES,
    *(".jp2", ".j2k", ".ppm", ".pgm", ".pnm", ".tga"),
}
MAX_PIXELS = 100_000_000
_END_OF_JPEG = b"\xff\xd9"
_NOT_DECODED = ("EPS", "MPEG", "HDF5", "BUFR", "GRIB", "WMF")  # Pillow only names them, or runs Ghostscript
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_PREVIEW_OR_MASK = 0b101  # in a TIFF page's NewSubfileType
_DARK = 64  # the high byte of 14 bits in 16 stays below this


class NotAStill(MediaError):
    """Pillow does not know the file, or it is an animation. FFmpeg may read it."""


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(f"{name}: {width} x {height} is past the limit of {MAX_PIXELS:,} pixels")


def read_image(path: Path, mode: str = "RGB", frame: int = 0) -> Array:
    """(height, width, channels) uint8, turned as its EXIF orientation says.

    `frame` picks a page or an animation's frame, and means nothing for a file with one picture.
    """
    with _opened(path) as file:
        if frame and file.format in ("TIFF", *_ANIMATIONS) and getattr(file, "is_animated", False):
            file.seek(frame)
        return _page(path, file, mode)


def read_pages(path: Path) -> Generator[Array]:
    """Each page of a TIFF, or the one picture of another file, as `read_image` gives it."""
    with _opened(path) as file:
        if file.format in _ANIMATIONS and getattr(file, "is_animated", False):
            raise NotAStill(f"{path}: is an animation that cannot be read")
        if file.format != "TIFF":
            yield _page(path, file, "RGB")
            return
        pages = 0
        for index in range(getattr(file, "n_frames", 1)):
            file.seek(index)
            if not file.getexif().get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                pages += 1
                yield _page(path, file, "RGB")
        if not pages:
            raise MediaError(f"{path}: only its preview can be read; export a camera's raw file as JPEG")


def is_image(path: Path) -> bool:
    """By its content."""
    with suppress(MediaError), _opened(path):
        return True
    return False


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with _open(path) as file:
            if file.format in _NOT_DECODED:
                raise UnidentifiedImageError
            yield file
    except MediaError:
        raise
    except FileNotFoundError:
        raise MediaError(f"{path}: no such file") from None
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise MediaError(f"{path}: is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise NotAStill(f"{path}: is not an image in a format that can be read") from None
    except Exception as error:  # on a damaged file, Pillow's plugins raise errors of every class
        raise MediaError(f"{path}: cannot be read ({first_line(error)})") from None


def _open(path: Path) -> ImageFile.ImageFile:
    try:
        return Image.open(path)
    except UnidentifiedImageError:
        if path.suffix.lower() not in _HEIF_SUFFIXES and not find_spec("pillow_heif"):
            raise  # the small install lacks it, and still reads video
        _add_heif()
        return Image.open(path)


@cache
def _add_heif() -> None:
    import pillow_heif  # on first need, since it is slow to import

    pillow_heif.register_heif_opener()


def _page(path: Path, file: ImageFile.ImageFile, mode: str) -> Array:
    check_size(path, *file.size)
    if mode == "RGB" and (pixels := _plain_jpeg(file)) is not None:
        return pixels
    is_deep = file.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in file.tile[:1])
    pixels = pixels_of(file, mode)
    if is_deep and mode == "RGB" and pixels.max() < _DARK:  # Pillow keeps only the high bytes of colour
        flags, page = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH, file.tell()
        _, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), flags, range=(page, page + 1))
        return eight_bit(pages[0]) if pages else pixels
    return pixels


def pixels_of(image: Image.Image, mode: str = "RGB") -> Array:
    """As `read_image` gives them. The image is left as it is."""
    image.load()  # Pillow turns a TIFF here, and then drops its orientation
    transfer = image.info.get("nclx_profile", {}).get("transfer_characteristics")
    if _orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep grey, not scale it
        image = Image.fromarray(eight_bit(np.asarray(image)))
    elif needs_profile(image):
        image = in_srgb(image)
    if mode == "RGB" and image.has_transparency_data:
        return on_backdrop(np.asarray(image.convert("RGBA")))
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return from_hdr(pixels, transfer) if mode == "RGB" and transfer in (PQ, HLG) else pixels


def _orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _plain_jpeg(file: ImageFile.ImageFile) -> Array | None:
    """OpenCV gives Pillow's pixels in two thirds of the time, but would fill a truncated file with grey."""
    if file.format != "JPEG" or file.mode != "RGB" or _orientation(file) != 1 or needs_profile(file):
        return None
    assert file.fp is not None
    file.fp.seek(0)
    data = file.fp.read()
    if not data.endswith(_END_OF_JPEG):
        return None
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def image_size(path: Path) -> tuple[int, int]:
    """Width and height of what `read_image` gives, from the file's header."""
    with _opened(path) as file:
        # Pillow already reports a TIFF's size upright.
        sideways = file.format != "TIFF" and _orientation(file) in (5, 6, 7, 8)
        return (file.height, file.width) if sideways else file.size


def write_image(path: Path, image: Array, description: str | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.update({ExifTags.Base.ImageDescription: description} if description else {})
    Image.fromarray(image).save(path, quality=95, compress_level=3, exif=exif)


def image_description(path: Path) -> str | None:
    with suppress(MediaError), _opened(path) as file:
        return file.getexif().get(ExifTags.Base.ImageDescription)
    return None


def shrunk(image: Array, scale: float) -> Array:
    """Each side times `scale`, which is at most 1."""
    # Halving is INTER_AREA's fast path, and the rest is then too small a step to alias.
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


def contact_sheet(images: list[Array], columns: int) -> Array:
    """Images of one size, in rows."""
    padded = images + [np.full_like(images[0], 255)] * (-len(images) % columns)
    return np.vstack([np.hstack(padded[i : i + columns]) for i in range(0, len(padded), columns)])
