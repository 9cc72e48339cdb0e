"""One real face, made to show any expression."""

import numpy as np

from occaware.core.arrays import Array
from occaware.data.reenactment.blendshapes import movement
from occaware.data.reenactment.expressions import EYES_DOWN, Expression
from occaware.data.reenactment.face_model import FaceModel
from occaware.data.reenactment.fitting import Fit
from occaware.data.reenactment.openings import (
    Mouths,
    between_lips,
    mouth_inside,
    shut_lids,
    skin_colour,
    whole_eyeballs,
)
from occaware.data.reenactment.raster import rasterise, vertex_normals
from occaware.data.reenactment.wrinkles import to_map, wrinkle_map
from occaware.media.opencv import cv2

_OVERSAMPLING = 2  # for soft edges at the lips and lids
_EYE_OUTLINES = (range(36, 42), range(42, 48))
_SHADOW_TINT = np.array([0.9, 1.05, 1.1], np.float32)  # skin is redder in its folds


def _blend(picture: Array, layer: Array, alpha: Array) -> Array:
    return np.asarray(picture + (layer - picture) * alpha[..., None])


class Actor:
    def __init__(self, model: FaceModel, fit: Fit, chip: Array, landmarks: Array, mouths: Mouths) -> None:
        """`chip` is square uint8 RGB, and `landmarks` are (70, 2) pixels in it."""
        self._model, self._fit, self._mouths = model, fit, mouths
        self._picture, self._landmarks = chip.astype(np.float32), landmarks
        self._normals = vertex_normals(fit.shape, model.triangles)
        self._skin = skin_colour(self._picture, landmarks)
        lids = landmarks[[41, 40, 47, 46], 1] - landmarks[[37, 38, 43, 44], 1]
        self._eye_opening = float(lids.mean()) / fit.pixels_per_cm

    def perform(self, expression: Expression, rng: np.random.Generator) -> tuple[Array, Array]:
        """The moved chip and its landmarks. `rng` picks the manner, and a small change of looks."""
        model, fit, size = self._model, self._fit, len(self._picture)
        moved = movement(model, expression, self._eye_opening, rng)
        shift = moved @ fit.camera.T
        landmarks = self._landmarks.copy()
        landmarks[:68] += shift[model.landmarks, :2]

        light = np.array([rng.normal(0, 0.35), rng.uniform(0.1, 1.4), 1], np.float32)
        light /= np.linalg.norm(light)
        ambient, normals = rng.uniform(0.2, 0.8), vertex_normals(fit.shape + moved, model.triangles)
        shading = (ambient + (normals @ light).clip(0)) / (ambient + (self._normals @ light).clip(0))
        values = np.column_stack([-shift[:, :2], shading.clip(0.5, 1.15), to_map(model.neutral)]).astype("f")
        fine = (fit.projected + shift + 0.5) * _OVERSAMPLING - 0.5
        drawn, covered = rasterise(fine, values, model.triangles, size * _OVERSAMPLING)
        skin = cv2.resize(covered.astype("f"), (size, size), interpolation=cv2.INTER_AREA)
        back = cv2.resize(drawn[..., :3], (size, size), interpolation=cv2.INTER_AREA)
        wrinkles = cv2.remap(
            wrinkle_map(expression, light, rng), drawn[..., 3:], None, cv2.INTER_LINEAR, borderValue=1
        )
        gain = (back[..., 2] + 1 - skin) * cv2.resize(wrinkles, (size, size), interpolation=cv2.INTER_AREA)

        picture = self._warped(back[..., :2], skin)
        picture *= cv2.GaussianBlur(gain, (0, 0), 0.6)[..., None] ** _SHADOW_TINT
        holes = cv2.GaussianBlur(1 - skin, (0, 0), 0.6)
        if 5 in expression and rng.random() < 0.75:  # otherwise the eye is stretched, which also looks wide
            eyeballs = whole_eyeballs(self._picture, self._landmarks, fit.pixels_per_cm, rng)
            picture = _blend(picture, eyeballs, holes * self._within(landmarks, *_EYE_OUTLINES))
        if 43 in expression:
            picture = shut_lids(picture, landmarks, self._eye_opening * fit.pixels_per_cm, rng)
        if EYES_DOWN in expression:
            landmarks[68:] += shift[model.landmarks[36:48], :2].reshape(2, 6, 2).mean(1)
        if 25 in expression:
            jaw_drop = -float(moved[model.landmarks[8], 1]) * 1.25  # the teeth travel further than the chin
            inside = mouth_inside(picture.shape, landmarks, fit.pixels_per_cm, jaw_drop, self._mouths, rng)
            inside = cv2.GaussianBlur(inside, (0, 0), rng.uniform(0.3, 0.8)) * self._teeth_light()
            opening = np.maximum(
                holes * self._within(landmarks, range(48, 60)), between_lips(skin.shape, landmarks)
            )
            picture = _blend(picture, inside, cv2.GaussianBlur(opening, (0, 0), 0.5))
        return picture.clip(0, 255).round().astype(np.uint8), landmarks

    def _teeth_light(self) -> Array:
        """Teeth are no darker for darker skin, and a grey photo has grey teeth."""
        cast = self._skin / self._skin.mean()
        return np.asarray((0.7 * self._skin.mean() + 40) * cast**0.2, np.float32)

    def _warped(self, flow: Array, skin: Array) -> Array:
        """`flow` is weighted by `skin`. What lies beside the mesh is dragged along with its edge."""
        nearby = cv2.GaussianBlur(flow, (0, 0), 2.5) / (cv2.GaussianBlur(skin, (0, 0), 2.5)[..., None] + 0.05)
        grid = np.indices(skin.shape, np.float32)[::-1].transpose(1, 2, 0)
        source = grid + flow + nearby * (1 - skin[..., None])
        return cv2.remap(self._picture, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def _within(self, landmarks: Array, *outlines: range) -> Array:
        mask: Array = np.zeros(self._picture.shape[:2], np.float32)
        cv2.fillPoly(mask, [landmarks[list(outline)].round().astype(np.int32) for outline in outlines], 1)
        return cv2.dilate(mask, np.ones((5, 5), np.uint8))
