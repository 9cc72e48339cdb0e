"""Intensities and head pose, in our table and in the other toolkits' formats."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from occaware import Analyzer
from occaware.core.alignment import ChipGeometry
from occaware.core.facs import POINTS
from occaware.core.head_pose import rotation_of
from tests.support import au_spec, mean_face_outputs, write_fixed_model, write_video

ANGLES = ["yaw", "pitch", "roll"]


@pytest.fixture
def predict(cli, photo, tmp_path):
    """With a model that sees closed eyes above a hidden mouth."""
    spec = au_spec("intensities", "head_pose", aus=("AU07", "AU12", "AU43"), chip=ChipGeometry(128))
    visibility = np.ones((1, 70))
    visibility[:, POINTS["mouth"]] = 0
    outputs = mean_face_outputs(
        visibility=visibility, logits=[[-3, 3, 3]], intensities=[[-0.2, 3, 4.5]], head_pose=[[20, 10, 5]]
    )
    model = write_fixed_model(tmp_path / "m.onnx", spec, outputs)
    video = write_video(tmp_path / "v.mp4", [0 * photo, photo], [0, 75.5])

    def run(*options):
        output = tmp_path / "o.csv"
        assert (
            cli("predict", video, "--checkpoint", model, "--detector", "cascade", "-o", output, *options) == 0
        )
        nobody, face = (row for _, row in pd.read_csv(output).iterrows())
        return nobody, face

    return run


def test_intensities_are_empty_where_presence_is(predict):
    nobody, face = predict()
    assert face[["AU07_intensity", "AU43_intensity", "yaw", "pitch"]].tolist() == [0, 4.5, 20, 10]
    assert (
        face[["AU12_intensity", "AU12_present", "AU01_intensity"]].isna().all()
        and nobody[ANGLES].isna().all()
    )
    assert [name[:4] for name in face.index if name.endswith("_intensity")][4:7] == ["AU06", "AU07", "AU09"]


def test_openface_format(predict):
    ours, (nobody, face) = predict()[1], predict("--format", "openface")
    assert face[["frame", "AU45_r", "AU45_c", "AU07_r", "AU07_c"]].tolist() == [2, 4.5, 1, 0, 0]
    theirs = face[["pose_Rx", "pose_Ry", "pose_Rz"]].to_numpy(float)
    expected = rotation_of(ours[ANGLES].to_numpy(float))
    assert np.allclose(Rotation.from_euler("XYZ", theirs).as_matrix(), expected, atol=1e-3)
    assert (theirs[:2] < 0).all()  # its pitch is positive downwards, and its yaw to the picture's left
    assert np.isnan([face["AU12_r"], nobody["pose_Rx"]]).all() and "AU43_c" not in face


def test_py_feat_format(predict):
    ours, (nobody, face) = predict()[1], predict("--format", "py-feat")
    assert np.allclose(
        face[["Pitch", "Roll", "Yaw"]].tolist(), np.radians([10, -ours["roll"], -20]), atol=1e-3
    )
    assert face[["X", "Y", "Z", "AU12"]].isna().all() and face["AU43"] > 0.9
    assert (nobody["approx_time"], face["approx_time"], face["frame"]) == ("00:00", "01:15", 1)


def test_the_angles_of_a_mirrored_and_a_turned_photo(photo):
    turned = np.asarray(Image.fromarray(photo).rotate(-15, Image.Resampling.BILINEAR))
    table = Analyzer(detector="none").analyze([photo, photo[:, ::-1], turned])
    plain, mirrored, clockwise = table[ANGLES].to_numpy()
    assert np.allclose(mirrored, plain * (-1, 1, -1), atol=4) and np.allclose(
        clockwise, plain + (0, 0, 15), atol=4
    )
