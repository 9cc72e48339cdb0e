"""Other toolkits' names for the columns that we really have. None is made up."""

import pyarrow as pa
from pyarrow import compute

_POINTS = [f"{axis}_{i}" for axis in "xy" for i in range(68)]
_OPENFACE_AUS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)
_PY_FEAT_AUS = (1, 2, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, 17, 20, 23, 24, 25, 26, 28, 43)
_PY_FEAT_FACE = {
    "box_x": "FaceRectX",
    "box_y": "FaceRectY",
    "box_width": "FaceRectWidth",
    "box_height": "FaceRectHeight",
    "confidence": "FaceScore",
}


def _renamed(table: pa.Table, names: dict[str, str]) -> pa.Table:
    return pa.table({new: table[old] for old, new in names.items() if old in table.column_names})


def as_openface(table: pa.Table, several_inputs: bool) -> pa.Table:
    """No `_r` columns: those are intensities, and ours are probabilities."""
    same = ["frame", "face_id", "timestamp", "confidence", "success", *_POINTS]
    names = {name: name for name in same} | {f"AU{n:02d}_present": f"AU{n:02d}_c" for n in _OPENFACE_AUS}
    renamed = _renamed(table, names | ({"input": "input"} if several_inputs else {}))
    return renamed.set_column(0, "frame", compute.add(table["frame"], 1))


def as_py_feat(table: pa.Table) -> pa.Table:
    """It has no column for reliability, so an AU that cannot be told is left empty."""
    result = _renamed(table, _PY_FEAT_FACE | {name: name for name in _POINTS})
    for au in (f"AU{n:02d}" for n in _PY_FEAT_AUS):
        if au in table.column_names:
            result = result.append_column(
                au, compute.if_else(table[f"{au}_present"].is_valid(), table[au], None)
            )
    return result.append_column("input", table["input"]).append_column("frame", table["frame"])
