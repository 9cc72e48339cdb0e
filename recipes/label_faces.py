"""From MediaPipe's readings to a manifest and soft labels: MEDIAPIPE.csv FOLDER [TEACHER.csv ...].

Every label is model-made. MediaPipe teaches landmarks, head pose, and the AUs that it reads well. The
other AUs come from the teachers' logits. With no teacher yet, they only mark the faces that are at rest.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from occaware.analysis.chip_model import ChipModel
from occaware.core.alignment import Alignment
from occaware.core.arrays import Array
from occaware.core.calibration import sigmoid
from occaware.core.facs import POINTS, parts_needed
from occaware.core.head_pose import angle_from_camera, angles_of, head_pose_from_landmarks
from occaware.core.landmarks import COLUMNS, eye_distance
from occaware.core.targets import HEAD_COLUMNS
from occaware.data.manifest import VISIBLE
from occaware.data.reenactment.expressions import AUS
from occaware.data.reenactment.openings import lip_intensity
from occaware.media.images import read_image
from occaware.media.storage import WEIGHTS

# A signal's value below which its AU is absent, and above which it is present.
WELL_READ = {
    "AU06": (0.20, 0.42),
    "AU12": (0.25, 0.50),
    "AU25": (0.02, 0.045),
    "AU26": (0.07, 0.20),
    "AU43": (0.075, 0.04),
}
HINTED = {"AU01": (0.30, 0.60), "AU02": (0.35, 0.60), "AU04": (0.15, 0.42), "AU05": (0.03, 0.075)}
# A signal's values at the intensities 0, 1, 3 and 5.
GRADES = {"AU06": (0.12, 0.28, 0.5, 0.72), "AU12": (0.2, 0.4, 0.78, 1.0), "AU26": (0.04, 0.12, 0.45, 0.85)}
NAMES = [f"AU{number:02d}" for number in AUS]
ABSENT, PRESENT = 0.18, 0.82  # the soft labels at a signal's two limits
MAX_DEGREES = 48


def signals_of(read: pd.DataFrame, points: Array) -> dict[str, Array]:
    def both(name: str) -> Array:
        return np.asarray((read[f"{name}Left"] + read[f"{name}Right"]) / 2)

    def apart(first: list[int], second: list[int]) -> Array:
        return np.asarray(np.linalg.norm(points[:, first] - points[:, second], axis=-1).mean(1))

    return {
        "AU01": read["browInnerUp"].to_numpy(),
        "AU02": both("browOuterUp"),
        "AU04": both("browDown"),
        "AU05": both("eyeWide"),
        "AU06": both("eyeSquint") * both("mouthSmile"),
        "AU12": both("mouthSmile"),
        "AU25": apart([62], [66]) / eye_distance(points),
        "AU26": read["jawOpen"].to_numpy(),
        # The eyes' height over their width. MediaPipe's own blink score also rises for looking down.
        "AU43": apart([37, 38, 43, 44], [41, 40, 47, 46]) / apart([36, 42], [39, 45]),
    }


def logits_of(signal: Array, absent: float, present: float) -> Array:
    """On a square-root scale, since the signals crowd near 0."""
    return np.asarray(3 * ((np.sqrt(signal) - absent**0.5) / (present**0.5 - absent**0.5) - 0.5))


def head_pose_of(read: pd.DataFrame, points: Array) -> Array:
    """The mean of two estimates, whose errors differ: MediaPipe's own, and a fit to its landmarks."""
    flip = np.diag([1, -1, -1])  # its y points up, and its z to the camera
    own = angles_of(flip @ read.filter(like="rotation_").to_numpy().reshape(-1, 3, 3) @ flip)
    fitted = head_pose_from_landmarks(points)
    own[:, :2] *= fitted[:, :2].std(0) / own[:, :2].std(0)  # its yaw and pitch have scales of their own
    return np.asarray((own + fitted) / 2)


def visibility_of(read: pd.DataFrame, points: Array) -> Array:
    """(n, 70) from the face part model, which knows real sunglasses, hands and microphones."""
    model, alignments = ChipModel(WEIGHTS / "face_parts.onnx"), Alignment.from_landmarks(points)
    batches = np.array_split(np.arange(len(read)), len(read) // 32 + 1)
    return np.concatenate(
        [
            model([read_image(Path(name)) for name in read["image"].iloc[rows]], alignments[rows]).visibility
            for rows in batches
        ]
    )


def known_visibility(visibility: Array) -> Array:
    """Only eyes behind sunglasses count as hidden: other doubts are often a beard, or clear glasses."""
    visible = np.where(visibility > 0.5, 1.0, np.nan)
    eyes = POINTS["left_eye"] + POINTS["right_eye"]
    visible[np.ix_(visibility[:, eyes].mean(1) < 0.35, eyes)] = 0
    return visible


def soft_labels(read: pd.DataFrame, points: Array, teachers: list[pd.DataFrame]) -> pd.DataFrame:
    signals = signals_of(read, points)
    soft = {au: sigmoid(logits_of(signals[au], *limits)) for au, limits in WELL_READ.items()}
    for au in sorted(set(NAMES) - WELL_READ.keys()):
        opinions = [teacher[au].reindex(read["image"]).to_numpy() for teacher in teachers if au in teacher]
        if au in HINTED:
            opinions.append(logits_of(signals[au], *HINTED[au]).clip(-4, 3) - 2.5 * (not teachers))
        soft[au] = sigmoid(np.mean(opinions, 0)) if opinions else np.zeros(len(read))
    soft |= {f"{au}_intensity": np.interp(signals[au], grades, (0, 1, 3, 5)) for au, grades in GRADES.items()}
    soft["AU25_intensity"] = np.array([lip_intensity(face) for face in points])
    soft["AU43_intensity"] = np.where(soft["AU43"] > PRESENT, 5.0, np.nan)
    return pd.DataFrame(soft)


def main(mediapipe: Path, folder: Path, *teachers: Path) -> None:
    read = pd.read_csv(mediapipe)
    points = read[COLUMNS].to_numpy().reshape(len(read), 2, -1).swapaxes(1, 2)
    head_pose, visibility = head_pose_of(read, points), visibility_of(read, points)
    soft = soft_labels(read, points, [pd.read_csv(path, index_col="image") for path in teachers])
    for name in soft.columns:
        parts = {*parts_needed(name[:4])}
        parts |= {part.replace("brow", "eye") for part in parts}  # MediaPipe misreads brows over sunglasses
        seen = np.all([visibility[:, POINTS[part]].mean(1) > 0.6 for part in parts], 0)
        soft[name] = soft[name].where(seen & (angle_from_camera(head_pose) < MAX_DEGREES))
    hard = soft[NAMES].round().where((soft[NAMES] <= ABSENT) | (soft[NAMES] >= PRESENT))
    manifest = [
        read[["image", "split", "age", "gender", "race"]],
        hard,
        soft.filter(like="_intensity"),
        pd.DataFrame(head_pose, columns=HEAD_COLUMNS),
        read[COLUMNS],
        pd.DataFrame(known_visibility(visibility), columns=VISIBLE),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    pd.concat(manifest, axis=1).to_csv(folder / "manifest.csv", index=False, float_format="%.5g")
    soft[NAMES].set_index(read["image"]).to_csv(folder / "soft.csv", float_format="%.4f")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
