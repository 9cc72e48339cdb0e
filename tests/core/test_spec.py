import pytest

from occaware.core.alignment import ChipGeometry
from occaware.core.errors import OccawareError
from occaware.core.spec import ModelSpec, Normalisation
from tests.support import au_spec


def test_a_spec_survives_its_header():
    spec = au_spec("clarity", chip=ChipGeometry(128), normalisation=Normalisation((0, 0, 0), (1, 1, 1)))
    again = ModelSpec.from_header(spec.to_header(), "m")
    assert again.to_header() == spec.to_header() and (again.chip, again.outputs) == (spec.chip, spec.outputs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "has format 3, newer"),
        ({"format": "2"}, "not an occaware"),
        ({"task": "gaze"}, "task is 'gaze'"),
        ({"chip": {"size": 0, "span": 2, "centre": [0, 0]}}, "size must be above 0"),
        ({"chip": {"size": 128, "centre": [0, 0]}}, "lacks span"),
        ({"chip": None}, "damaged header"),
        ({"normalisation": {"mean": [0, 0, 0], "std": [1, 0, 1]}}, "normalisation"),
        ({"outputs": ["landmarks", "gaze"]}, "'gaze'"),
        ({"outputs": ["landmarks"]}, "needs the output sigma"),
        ({"aus": ["AU01", "smile"]}, "named like AU01"),
        ({"aus": ["AU01"]}, "calibration does not fit"),
    ],
)
def test_a_wrong_header_is_named(change, message):
    with pytest.raises(OccawareError, match=f"^model.onnx: .*{message}"):
        ModelSpec.from_header(au_spec().to_header() | change, "model.onnx")
