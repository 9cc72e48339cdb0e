"""The ICT face model (USC Institute for Creative Technologies), with a few shapes of our own.

Coordinates are centimetres: x to the picture's right, y up, z out of the face.
"""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from occaware.core.arrays import Array
from occaware.core.errors import OccawareError, first_line
from occaware.media.storage import read_json

IDENTITY_MODES = 40
_SKIN_POLYGONS = 11_144  # the face, head and neck; the mouth's socket, teeth and eyes follow
_BEHIND_THE_EARS = -1.0
_LIP_LINE = -3.4
_ONE_SIDED = (
    *("browDown", "browInnerUp", "browOuterUp", "cheekRaiser", "cheekSquint", "eyeBlink", "eyeLookDown"),
    *("eyeSquint", "eyeWide", "mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress", "mouthSmile"),
    *("mouthStretch", "mouthUpperUp", "noseSneer"),
)
_CENTRAL = (
    *("jawOpen", "mouthFunnel", "mouthPucker", "mouthRollLower", "mouthRollUpper"),
    *("mouthShrugLower", "mouthShrugUpper"),
)
_EXPRESSIONS = (*(f"{name}_{side}" for name in _ONE_SIDED for side in "LR"), *_CENTRAL)


@dataclass(frozen=True)
class FaceModel:
    neutral: Array  # (vertices, 3)
    identities: Array  # (modes, vertices, 3), fading out towards the face's outline
    shapes: dict[str, Array]  # blendshapes, each (vertices, 3) for both sides together
    triangles: Array  # (n, 3) of the skin; the eyes and the mouth are holes
    landmarks: Array  # (68,) vertices, in iBUG order


def read_face_model(path: Path) -> FaceModel:
    """From ICT-FaceKit's `FaceXModel` folder, or from an .npz file of its arrays."""
    if not path.exists():
        raise OccawareError(f"face_model: no such file or folder: {path}")
    try:
        if path.is_dir():
            return _skin_model(
                **_read_folder(path / "FaceXModel" if (path / "FaceXModel").is_dir() else path)
            )
        with np.load(path) as file:
            return _skin_model(**file)
    except (OSError, ValueError, KeyError, TypeError, IndexError, EOFError, BadZipFile) as error:
        raise OccawareError(f"{path}: is not ICT-FaceKit's FaceXModel ({first_line(error)})") from None


def _obj_lines(path: Path, kind: str) -> list[list[str]]:
    return [line.split()[1:] for line in path.read_text().splitlines() if line.startswith(f"{kind} ")]


def _read_folder(folder: Path) -> dict[str, Array]:
    def vertices(name: str) -> Array:
        return np.array(_obj_lines(folder / f"{name}.obj", "v"), np.float32)

    neutral = vertices("generic_neutral_mesh")
    polygons = [
        [int(corner.partition("/")[0]) - 1 for corner in (*corners, corners[-1])[:4]]
        for corners in _obj_lines(folder / "generic_neutral_mesh.obj", "f")
    ]
    return {
        "neutral": neutral,
        "identity_deltas": np.array([vertices(f"identity{i:03d}") - neutral for i in range(IDENTITY_MODES)]),
        "expression_deltas": np.array([vertices(name) - neutral for name in _EXPRESSIONS]),
        "expression_names": np.array(_EXPRESSIONS),
        "polygons": np.array(polygons),
        "landmarks": np.array(read_json(folder / "vertex_indices.json")["idx_to_landmark_verts"]),
    }


def _skin_model(
    neutral: Array,
    identity_deltas: Array,
    expression_deltas: Array,
    expression_names: Array,
    polygons: Array,
    landmarks: Array,
) -> FaceModel:
    quads = polygons[:_SKIN_POLYGONS]
    triangles = np.vstack([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    triangles = triangles[neutral[triangles, 2].min(1) > _BEHIND_THE_EARS]
    used, renumbered = np.unique(np.concatenate([landmarks, triangles.ravel()]), return_inverse=True)
    neutral = neutral[used].astype(np.float32)
    given = dict(zip(expression_names.tolist(), expression_deltas[:, used].astype(np.float32), strict=True))
    shapes = {name: given[f"{name}_L"] + given[f"{name}_R"] for name in _ONE_SIDED}
    shapes |= {name: given[name] for name in _CENTRAL}
    x, y, _ = neutral.T
    inner_face = np.exp(-((x / 5.5) ** 4) - ((y - 0.5) / 8) ** 4)[:, None]
    return FaceModel(
        neutral,
        identity_deltas[:IDENTITY_MODES, used].astype(np.float32) * inner_face,
        shapes | _own_shapes(neutral, shapes),
        renumbered[len(landmarks) :].reshape(-1, 3).astype(np.int32),
        renumbered[: len(landmarks)],
    )


def _own_shapes(neutral: Array, shapes: dict[str, Array]) -> dict[str, Array]:
    """Movements that the model lacks, and differences between faces that could pass for an AU."""
    x, y, z = neutral.T
    front = ((z - 4) / 3).clip(0, 1)

    def spot(across: float, up: float, width: float, height: float) -> Array:
        """A soft patch on each side of the face."""
        return np.asarray(np.exp(-(((np.abs(x) - across) / width) ** 2) - ((y - up) / height) ** 2) * front)

    def shift(outward: Array | float = 0.0, up: Array | float = 0.0) -> Array:
        return np.column_stack(np.broadcast_arrays(outward * np.tanh(x / 0.9), up, 0.0)).astype(np.float32)

    above_the_lids = ((y - 3.9) / 1.4).clip(0, 1)
    on_the_jaw = ((-shapes["jawOpen"][:, 1] - 0.7) / 1.5).clip(0, 1)
    lips = np.exp(-((x / 2.6) ** 4) - ((y - _LIP_LINE) / 1.7) ** 2) * front
    return {
        # The model's own moves the whole chin, but bone holds its outline.
        "chinRaise": shapes["mouthShrugLower"] * ((y[:, None] + 7.8) / 2.2).clip(0.1, 1),
        "noseWrinkle": shapes["noseSneer"] * (1 - 0.8 * above_the_lids[:, None]),  # without AU04
        "browSqueeze": shift(outward=-0.42 * spot(1.4, 6, 2.2, 1.6)),
        "browInnerOnly": shift(up=0.5 * spot(0.6, 6.4, 2.0, 2.0) * above_the_lids),
        "browHeight": shift(up=spot(3.2, 6.2, 3.5, 2.0) * above_the_lids),
        "browSlant": shift(up=(np.abs(x) - 3.2) / 2.5 * spot(3.2, 6.2, 3.5, 2.0) * above_the_lids),
        "lipFullness": shift(up=(y - _LIP_LINE) * lips),
        "mouthWidth": shift(outward=spot(2.6, _LIP_LINE, 1.7, 1.6)),
        "lowerLipUp": shift(up=spot(0, _LIP_LINE, 2.3, 2.0) * on_the_jaw),
        "upperLipDown": shift(up=-spot(0, _LIP_LINE, 2.3, 1.8) * (1 - on_the_jaw)),
        "lowerCornersOut": shift(
            outward=0.6 * spot(2.0, -4.2, 1.3, 1.3) * on_the_jaw,
            up=-0.5 * spot(1.9, -4.0, 1.2, 1.4) * on_the_jaw,
        ),
    }
