"""What parted lips and raised lids uncover: the inside of the mouth, and more of the eye.

Pictures are float32 RGB from 0 to 255, and landmarks (70, 2) pixels.
"""

from dataclasses import dataclass

import numpy as np

from occaware.core.arrays import Array
from occaware.core.landmarks import eye_distance
from occaware.core.targets import MAX_INTENSITY
from occaware.media.opencv import cv2

_PATCH = (24, 48)  # rows from the upper lip to the lower, columns from corner to corner
_UPPER_LIP, _LOWER_LIP = [60, 61, 62, 63, 64], [60, 67, 66, 65, 64]
_EYES = {68: slice(36, 42), 69: slice(42, 48)}
_CHEEKS_AND_NOSE = [(41, 48), (46, 54), (28, 30)]
_SIMILAR_MOUTHS = 30
_ENAMEL = np.array([1.38, 1.25, 1.14])  # relative to the brightness of skin


def skin_colour(picture: Array, landmarks: Array) -> Array:
    patches = [cv2.getRectSubPix(picture, (5, 5), p.tolist()) for p in landmarks[_CHEEKS_AND_NOSE].mean(1)]
    return np.asarray(np.mean(patches, (0, 1, 2)) + 1)


def openness(landmarks: Array) -> float:
    """The gap between the lips, as a share of the mouth's width."""
    return float(
        np.linalg.norm(landmarks[62] - landmarks[66]) / np.linalg.norm(landmarks[60] - landmarks[64])
    )


def lip_intensity(landmarks: Array) -> float:
    """AU25's, from the gap between the lips as a share of the distance between the outer eye corners."""
    gap = np.linalg.norm(landmarks[62] - landmarks[66]) / eye_distance(landmarks)
    return float(np.interp(gap, (0.017, 0.093), (0, MAX_INTENSITY)))


def _lip_edges(landmarks: Array, x: Array) -> tuple[Array, Array]:
    """The y of each lip's inner edge: a flat arch through its middle, between the corners."""
    left, right = landmarks[60], landmarks[64]
    along = ((x - left[0]) / max(right[0] - left[0], 1)).clip(0, 1)
    chord, arch = left[1] + along * (right[1] - left[1]), (1 - (2 * along - 1) ** 2) ** 0.6
    middle = (left[1] + right[1]) / 2
    return chord + arch * (landmarks[62, 1] - middle), chord + arch * (landmarks[66, 1] - middle)


@dataclass(frozen=True)
class Mouths:
    """The insides of real open mouths, with their teeth brought to one colour."""

    patches: Array  # (n, rows, columns, 3)
    openness: Array  # (n,)

    @staticmethod
    def lift(picture: Array, landmarks: Array) -> Array:
        x = np.linspace(landmarks[60, 0], landmarks[64, 0], _PATCH[1] + 10)[5:-5]
        top, bottom = _lip_edges(landmarks, x)
        y = top + np.linspace(0.08, 0.92, _PATCH[0])[:, None] * (bottom - top)
        patch = cv2.remap(picture, np.broadcast_to(x, y.shape).astype("f"), y.astype("f"), cv2.INTER_LINEAR)
        return np.asarray(patch / (np.quantile(patch, 0.9, (0, 1)) + 1) * _ENAMEL, np.float32)

    def like(self, wanted: float, rng: np.random.Generator) -> Array | None:
        """One that is about as far open, if there is one."""
        distances = np.abs(np.log(self.openness / max(wanted, 1e-3)))
        near = [i for i in np.argsort(distances)[:_SIMILAR_MOUTHS] if distances[i] < 0.3]
        return self.patches[rng.choice(near)] if near else None


def _drawn_mouth(gap_cm: float, jaw_gap_cm: float, lower_teeth_cm: float, rng: np.random.Generator) -> Array:
    down = np.linspace(0, gap_cm, _PATCH[0])[:, None]
    across = np.linspace(-1, 1, _PATCH[1])
    bite = max(gap_cm - jaw_gap_cm - lower_teeth_cm, 0)
    upper = (bite * (1 - 0.3 * across**2) - down) * 10
    lower = (down - bite - jaw_gap_cm - 0.08) * 10
    gaps = 1 - rng.uniform(0.1, 0.35) * np.cos(np.arcsin(across) * rng.uniform(8, 11)) ** 8
    teeth = (
        (upper.clip(0, 1) + rng.uniform(0.6, 0.9) * lower.clip(0, 1))
        * gaps
        * (1 - 0.75 * np.abs(across) ** 2.5)
    )
    tongue = np.exp(-((across / 0.6) ** 2) - ((down / max(gap_cm, 0.1) - 0.8) / 0.3) ** 2) * (gap_cm > 1.2)
    teeth *= (
        1 - rng.uniform(0.2, 0.7) * np.abs(np.linspace(-1, 1, _PATCH[0]))[:, None] ** 6
    )  # the lips' shadow
    inside = np.array([0.22, 0.1, 0.1]) * rng.uniform(0.3, 1.3) + tongue[..., None] * rng.uniform(
        0, 1
    ) * np.array([0.7, 0.33, 0.33])
    enamel = _ENAMEL * rng.uniform(0.8, 1.2)
    return np.asarray(inside + (enamel - inside) * teeth[..., None], np.float32)


def between_lips(shape: tuple[int, ...], landmarks: Array) -> Array:
    """(height, width) coverage. The mesh's hole is smaller, since its lips curl on into the mouth."""
    top, bottom = _lip_edges(landmarks, np.arange(shape[1]))
    y = np.arange(shape[0])[:, None]
    return np.asarray(np.minimum(y - top, bottom - y).clip(0, 1), np.float32)


def mouth_inside(
    shape: tuple[int, ...],
    landmarks: Array,
    pixels_per_cm: float,
    jaw_drop_cm: float,
    mouths: Mouths,
    rng: np.random.Generator,
) -> Array:
    """A picture of this shape, right only between the lips, relative to the skin's brightness."""
    gap = (landmarks[66, 1] - landmarks[62, 1]) / pixels_per_cm
    jaw_gap = np.clip(jaw_drop_cm - 0.35, 0, max(gap, 0))
    # Real open mouths are mostly smiles, whose teeth suit lips that part more than the jaws do.
    patch = mouths.like(openness(landmarks), rng) if jaw_gap < 0.5 * gap and rng.random() < 0.6 else None
    if patch is None:
        patch = _drawn_mouth(gap, jaw_gap, (gap - jaw_gap) * rng.uniform(0, 0.75), rng)
    x, y = np.meshgrid(np.arange(shape[1]), np.arange(shape[0]))
    top, bottom = _lip_edges(landmarks, x[0])
    column = (x - landmarks[60, 0]) / max(landmarks[64, 0] - landmarks[60, 0], 1) * (_PATCH[1] - 1)
    row = (y - top) / np.maximum(bottom - top, 1) * (_PATCH[0] - 1)
    return cv2.remap(
        patch, column.astype("f"), row.astype("f"), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def whole_eyeballs(picture: Array, landmarks: Array, pixels_per_cm: float, rng: np.random.Generator) -> Array:
    """The picture's own eyes where its lids leave them open, and painted ones around that."""
    painted, seen = np.zeros_like(picture), np.zeros(picture.shape[:2], np.uint8)
    for outline in _EYES.values():
        cv2.fillPoly(seen, [(landmarks[outline] * 8).astype(np.int32)], 255, cv2.LINE_AA, 3)
    pixels = picture[seen > 128]
    if len(pixels) < 10:
        return picture
    by_brightness = pixels[pixels.sum(1).argsort()]
    iris, white = by_brightness[len(pixels) // 6], by_brightness[-len(pixels) // 10]
    painted[:] = (white + white.mean()) / 2 * rng.uniform(0.95, 1.25)
    radius = int(pixels_per_cm * rng.uniform(0.5, 0.6) * 8)
    for pupil in _EYES:
        cv2.circle(
            painted, (landmarks[pupil] * 8).astype(int).tolist(), radius, iris.tolist(), -1, cv2.LINE_AA, 3
        )
    # Not the top row, which the lashes and the lid's shadow darken.
    kept = cv2.GaussianBlur(np.minimum(seen, np.roll(seen, 2, 0)).astype("f") / 255, (0, 0), 0.7)[..., None]
    painted = cv2.GaussianBlur(painted, (0, 0), 0.7)
    return np.asarray(painted + (picture - painted) * kept)


def shut_lids(picture: Array, landmarks: Array, height: float, rng: np.random.Generator) -> Array:
    """Skin on lids that were `height` pixels apart. A warp alone smears the lashes, and they look open."""
    soft = cv2.GaussianBlur(picture, (0, 0), 1.5)
    shade, arch, cover, lashes = rng.uniform((0.7, 1.2, 0.7, 0.35), (1.0, 1.6, 0.95, 0.75))
    along = np.linspace(0, 1, 9)
    for outline in _EYES.values():
        eye = landmarks[outline]
        corners = [eye[0], (eye[1] + eye[5]) / 2, (eye[2] + eye[4]) / 2, eye[3]]
        line = np.stack([np.interp(along, (0, 1 / 3, 2 / 3, 1), axis) for axis in np.transpose(corners)], 1)
        crease = line - np.outer(np.sin(np.pi * along) ** 0.6, (0, arch * height))
        lid, edge = np.zeros((2, *picture.shape[:2]), np.uint8)
        cv2.fillPoly(lid, [(np.vstack([line, crease[::-1]]) * 8).astype(np.int32)], 255, cv2.LINE_AA, 3)
        cv2.polylines(edge, [(line * 8).astype(np.int32)], False, 255, 1, cv2.LINE_AA, 3)
        below = eye.mean(0) + (0, 0.4 * np.linalg.norm(eye[3] - eye[0]))
        skin = cv2.getRectSubPix(soft, (1, 1), below.tolist())
        lid_alpha, edge_alpha = (cv2.GaussianBlur(m / np.float32(255), (0, 0), 0.9) for m in (lid, edge))
        picture = picture + (shade * skin - picture) * cover * lid_alpha[..., None]
        picture *= 1 - lashes * edge_alpha[..., None]
    return picture
