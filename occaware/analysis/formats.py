"""Other toolkits' names, units and signs for the columns that we really have. None is made up."""

import numpy as np
import pyarrow as pa
from pyarrow import compute

from occaware.core.arrays import Array
from occaware.core.head_pose import ANGLES, rotation_of

_POINTS = [f"{axis}_{i}" for axis in "xy" for i in range(68)]
_OPENFACE_AUS = [f"AU{n:02d}" for n in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)]
_PY_FEAT_AUS = (1, 2, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, 17, 20, 23, 24, 25, 26, 28, 43)
_PY_FEAT_FACE = {
    "FaceRectX": "box_x",
    "FaceRectY": "box_y",
    "FaceRectWidth": "box_width",
    "FaceRectHeight": "box_height",
    "FaceScore": "confidence",
}


def _renamed(table: pa.Table, ours_by_theirs: dict[str, str]) -> dict[str, pa.ChunkedArray]:
    names = set(table.column_names)
    return {theirs: table[ours] for theirs, ours in ours_by_theirs.items() if ours in names}


def _head_pose(table: pa.Table) -> Array:
    return np.column_stack([table[angle].to_numpy() for angle in ANGLES])


def _angle_columns(radians: dict[str, Array]) -> dict[str, pa.Array]:
    return {
        name: pa.array(values.round(4), pa.float32(), from_pandas=True) for name, values in radians.items()
    }


def as_openface(table: pa.Table, several_inputs: bool) -> pa.Table:
    # OpenFace splits the same rotation the other way round: about z first, then y, then x.
    rotation = rotation_of(_head_pose(table))
    angles = {
        "pose_Rx": np.arctan2(-rotation[:, 1, 2], rotation[:, 2, 2]),
        "pose_Ry": np.arcsin(rotation[:, 0, 2].clip(-1, 1)),
        "pose_Rz": np.arctan2(-rotation[:, 0, 1], rotation[:, 0, 0]),
    }
    aus = {au: au for au in _OPENFACE_AUS}
    if "AU45" not in table.column_names:  # within one frame, a blink is closed eyes
        aus["AU45"] = "AU43"
    graded = {theirs: ours for theirs, ours in aus.items() if theirs != "AU28"}  # it has no AU28_r
    columns = {
        "frame": compute.add(table["frame"], 1),
        **{name: table[name] for name in ("face_id", "timestamp", "confidence", "success")},
        **_angle_columns(angles),
        **_renamed(table, {name: name for name in _POINTS}),
        **_renamed(table, {f"{theirs}_r": f"{ours}_intensity" for theirs, ours in graded.items()}),
        **_renamed(table, {f"{theirs}_c": f"{ours}_present" for theirs, ours in aus.items()}),
    }
    return pa.table(columns | ({"input": table["input"]} if several_inputs else {}))


def as_py_feat(table: pa.Table) -> pa.Table:
    """It has no column for reliability, so an AU that cannot be told is left empty."""
    yaw, pitch, roll = np.radians(_head_pose(table)).T
    columns = _renamed(table, _PY_FEAT_FACE | {name: name for name in _POINTS})
    # Its yaw and roll are positive towards the person's own right, which is the picture's left.
    columns |= _angle_columns({"Pitch": pitch, "Roll": -roll, "Yaw": -yaw})
    for name in ("X", "Y", "Z"):  # the head's position, which we lack, and its `poses` asks for
        columns[name] = pa.nulls(len(table), pa.float32())
    for au in (f"AU{n:02d}" for n in _PY_FEAT_AUS):
        if au in table.column_names:
            columns[au] = compute.if_else(table[f"{au}_present"].is_valid(), table[au], None)
    clock = [
        "{:02d}:{:02d}".format(*divmod(max(0, int(seconds)), 60))
        for seconds in table["timestamp"].to_pylist()
    ]
    return pa.table(columns | {"input": table["input"], "frame": table["frame"], "approx_time": clock})
