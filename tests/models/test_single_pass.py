import pytest
import torch

from occaware.core.facs import POINTS
from occaware.models.single_pass import (
    OPTIONAL_OUTPUTS,
    SinglePassArchitecture,
    SinglePassNetwork,
    single_pass_spec,
)


def network(labelled=OPTIONAL_OUTPUTS, size=64):
    torch.manual_seed(0)
    architecture = SinglePassArchitecture("test_resnet", size, 16, 16, "visibility")
    return SinglePassNetwork(single_pass_spec(architecture, ["AU01", "AU12"], labelled)).eval()


@pytest.mark.parametrize("size", [64, 72])
@pytest.mark.parametrize("labelled", [(), OPTIONAL_OUTPUTS])
def test_it_gives_what_its_spec_names(labelled, size):
    model = network(labelled, size)
    outputs = model(torch.rand(2, 3, size, size)).named()
    assert tuple(outputs) == model.spec.outputs and ("head_pose" in outputs) == bool(labelled)


def test_a_shut_gate_stops_its_landmarks_features():
    model = network()
    _, features = model.face_parts.read(torch.rand(1, 3, 64, 64))
    changed = features.at_landmarks.clone()
    changed[:, POINTS["mouth"]] += 1
    other, gates = features._replace(at_landmarks=changed), torch.ones(1, 70)
    assert not torch.allclose(model.au_features(features, gates), model.au_features(other, gates))
    gates[:, POINTS["mouth"]] = 0
    assert torch.equal(model.au_features(features, gates), model.au_features(other, gates))
    _, unrelated = model.face_parts.read(torch.rand(1, 3, 64, 64))
    assert torch.equal(model.au_features(features, 0 * gates), model.au_features(unrelated, 0 * gates))


def test_other_aus_keep_the_shared_outputs_and_thresholds():
    model, image = network(), torch.rand(1, 3, 64, 64)
    model.spec.calibration.thresholds[:] = (0.2, 0.3)
    other = model.with_aus(["AU12", "AU25"]).eval()
    before, after = model(image), other(image)
    assert torch.allclose(after.logits[:, 0], before.logits[:, 1])
    assert torch.allclose(after.intensities[:, 0], before.intensities[:, 1])
    assert other.spec.calibration.thresholds[0].tolist() == [0.3, 0.5]
