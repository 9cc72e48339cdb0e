"""Still images, as upright 8-bit RGB."""

import re
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from occaware.core.arrays import Array
from occaware.core.errors import MediaError, first_line
from occaware.media.opencv import cv2

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif"}
IMAGE_SUFFIXES |= {".heic", ".heif"}  # unreadable, but a folder's phone photos must not vanish unsaid
MAX_PIXELS = 100_000_000
_END_OF_JPEG = b"\xff\xd9"


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MediaError(f"{name}: {width} x {height} is past the limit of {MAX_PIXELS:,} pixels")


def read_image(path: Path, mode: str = "RGB") -> Array:
    """(height, width, channels) uint8, turned as its EXIF orientation says."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as file:
            check_size(path, *file.size)
            if mode == "RGB" and (pixels := _plain_jpeg(path, file)) is not None:
                return pixels
            ImageOps.exif_transpose(file, in_place=True)
            image: Image.Image = file
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.asarray(image if image.mode == mode else image.convert(mode))
    except FileNotFoundError:
        raise MediaError(f"{path}: no such file") from None
    except Image.DecompressionBombError:
        raise MediaError(f"{path}: is past the limit of {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise MediaError(f"{path}: is not an image in a format that can be read") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise MediaError(f"{path}: cannot be read ({first_line(error)})") from None


def _plain_jpeg(path: Path, file: Image.Image) -> Array | None:
    """OpenCV gives Pillow's pixels in two thirds of the time, but would fill a truncated file with grey."""
    if file.format != "JPEG" or file.mode != "RGB" or file.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        return None
    data = path.read_bytes()
    if not data.endswith(_END_OF_JPEG):
        return None
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def image_size(path: Path) -> tuple[int, int]:
    """Width and height of what `read_image` gives, from the file's header."""
    with warnings.catch_warnings(action="ignore"), Image.open(path) as file:
        # Pillow already reports a TIFF's size upright.
        sideways = file.format != "TIFF" and file.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (file.height, file.width) if sideways else file.size


def write_image(path: Path, image: Array, description: str | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.update({ExifTags.Base.ImageDescription: description} if description else {})
    Image.fromarray(image).save(path, quality=95, compress_level=3, exif=exif)


def image_description(path: Path) -> str | None:
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as file:
        return file.getexif().get(ExifTags.Base.ImageDescription)
    return None


def shrunk(image: Array, scale: float) -> Array:
    """Each side times `scale`, which is at most 1."""
    # Halving is INTER_AREA's fast path, and the rest is then too small a step to alias.
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


def natural_order(path: Path) -> list[tuple[int, str]]:
    """Sort key that puts frame 2 before frame 10."""
    pieces = re.split(r"([0-9]+)", str(path))
    return [(int(piece), "") if i % 2 else (0, piece) for i, piece in enumerate(pieces)]


def list_files(folder: Path, suffixes: set[str], pattern: str = "**/*") -> list[Path]:
    """Files with these suffixes in any letter case, leaving out hidden files and folders."""
    found = (
        path
        for path in folder.glob(pattern)
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.parts[len(folder.parts) :])
        and not path.is_dir()
    )
    return sorted(found, key=natural_order)


def contact_sheet(images: list[Array], columns: int) -> Array:
    """Images of one size, in rows."""
    padded = images + [np.full_like(images[0], 255)] * (-len(images) % columns)
    return np.vstack([np.hstack(padded[i : i + columns]) for i in range(0, len(padded), columns)])
