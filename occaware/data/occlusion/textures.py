"""Colours, prints and photo textures that fill the occluders."""

import colorsys
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from occaware.core.arrays import Array
from occaware.media.canvas import Canvas, ellipse, noise
from occaware.media.images import read_image
from occaware.media.opencv import cv2

# Freely licensed photographs that install with scikit-image. None shows a human face.
_PHOTOS = (
    *("brick.png", "grass.png", "gravel.png", "coffee.png", "rocket.jpg", "coins.png"),
    *("ihc.png", "text.png", "motorcycle_left.png", "chelsea.png"),
)


@cache
def _photos() -> list[Array]:
    folder = Path(str(files("skimage"))) / "data"
    return [read_image(folder / name) for name in _PHOTOS]


def any_colour(rng: np.random.Generator) -> Array:
    return np.array(colorsys.hsv_to_rgb(rng.random(), rng.random() ** 1.3, rng.uniform(0.08, 1)))


def skin_colour(rng: np.random.Generator) -> Array:
    tone = rng.random()
    dark, light = np.array([0.27, 0.17, 0.12]), np.array([0.96, 0.80, 0.70])
    return np.asarray((dark + tone * (light - dark)) * rng.uniform(0.95, 1.04, 3))


def photo_texture(rng: np.random.Generator, size: int) -> Array:
    """(size, size, 3), 0 to 1: a turned, zoomed and often recoloured piece of a photograph."""
    photo = _photos()[rng.integers(len(_PHOTOS))]
    matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), np.exp(rng.uniform(-1.6, 0.6)))
    matrix[:, 2] = rng.random(2) * photo.shape[1::-1]
    piece = cv2.warpAffine(
        photo,
        matrix,
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    picture = piece.astype(np.float32) / 255
    if rng.random() < 0.6:
        low, high = any_colour(rng), any_colour(rng)
        picture = low + (high - low) * picture[..., rng.permutation(3)]
    return np.asarray(picture, np.float32)


def fabric(rng: np.random.Generator, size: int, colour: Array, printed: bool) -> Array:
    """(size, size, 3): plain, or with stripes, checks, spots, blotches, lettering or a photo."""
    picture: Array = np.full((size, size, 3), colour, np.float32)
    if printed and rng.random() < 0.3:
        picture = photo_texture(rng, size)
    elif printed:
        for _ in range(rng.integers(1, 4)):
            ink = any_colour(rng) if rng.random() < 0.7 else np.full(3, rng.integers(2))
            picture += (ink - picture) * _print(rng, size)[..., None]
    weave = 1 + rng.uniform(0, 0.04) * noise(rng, size, int(rng.integers(size // 3, size)))
    return np.asarray(picture * weave[..., None])


def _print(rng: np.random.Generator, size: int) -> Array:
    canvas = Canvas(size)
    x, y = canvas.coordinates()
    angle, frequency = rng.uniform(0, np.pi), rng.uniform(8, 55)
    along = np.sin(frequency * (x * np.cos(angle) + y * np.sin(angle)))
    across = np.sin(frequency * (y * np.cos(angle) - x * np.sin(angle)))
    style = rng.integers(6)
    if style == 4:
        letters: Array = np.zeros((size, size), np.uint8)
        word = "".join(rng.choice(list("ABEGHKMORSUWaeosx#+"), rng.integers(2, 7)))
        corner = (int(size * rng.uniform(0.15, 0.45)), int(size * rng.uniform(0.55, 0.8)))
        cv2.putText(letters, word, corner, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.4, 1.1), 255, 2)
        return letters / np.float32(255)
    if style == 5:  # a logo, often just where a mouth would be
        centre = rng.normal((0, 0.35), 0.2)
        return canvas.area(
            ellipse(centre, rng.uniform(0.05, 0.3), rng.uniform(0.05, 0.3), rng.uniform(0.3, 2.5))
        )
    field = (along, along * across, along + across - 1, noise(rng, size, int(frequency / 1.5)))[style]
    return np.asarray((4 * (field - rng.uniform(0, 0.6))).clip(0, 1))


def relief(cover: Array, width: float) -> Array:
    """0 at a shape's rim, rising to 1 about `width` pixels in."""
    depth = cv2.distanceTransform((cover > 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    return np.asarray(1 - (1 - (depth / width).clip(0, 1)) ** 2)
