import numpy as np
import onnx
import pytest

from occaware.analysis.chip_model import ChipModel
from occaware.core.alignment import CHIP_FACE, Alignment, ChipGeometry
from occaware.core.errors import OccawareError
from occaware.core.landmarks import MEAN_FACE
from tests.support import au_spec, mean_face_outputs, write_fixed_model


def test_a_model_is_fed_and_read_as_its_spec_says(photo, tmp_path):
    spec = au_spec("head_pose", chip=ChipGeometry(128, 3.0, (0.0, 0.5)))
    outputs = mean_face_outputs(landmarks=[(MEAN_FACE - (0, 0.5)) / 1.5], head_pose=[[10, 20, 5]])
    model = ChipModel(write_fixed_model(tmp_path / "m.onnx", spec, outputs))
    alignments = Alignment.at(np.array([[100, 90]] * 3), 50, np.radians(30))
    faces = model([photo] * 3, alignments)
    assert np.allclose(faces.landmarks, alignments.to_image(CHIP_FACE), atol=1e-3)
    assert np.allclose(faces.head_pose, (10, 20, 35)) and faces.intensities is None


def test_a_file_that_belies_its_header_is_refused(tmp_path):
    path = tmp_path / "m.onnx"
    with pytest.raises(OccawareError, match="does not take the 160-pixel chips"):
        ChipModel(write_fixed_model(path, au_spec(), mean_face_outputs(), size=128))
    with pytest.raises(OccawareError, match="lacks the output clarity"):
        ChipModel(write_fixed_model(path, au_spec("clarity"), mean_face_outputs()))
    for metadata, message in (({"occaware": '{"format": 9}'}, "has format 9"), ({}, "not an occaware")):
        model = onnx.load(path)
        onnx.helper.set_model_props(model, metadata)
        onnx.save(model, path)
        with pytest.raises(OccawareError, match=message):
            ChipModel(path)
