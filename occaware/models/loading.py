"""From a spec to its network. A new kind of network needs only its entry in `NETWORKS`."""

from collections.abc import Callable

from occaware.core.errors import OccawareError, first_line, require_choice
from occaware.core.spec import ModelSpec
from occaware.models.checkpoint import Checkpoint, load_checkpoint
from occaware.models.face_alignment_source import FaceAlignmentSource
from occaware.models.gated_parts import GatedPartsNetwork, LandmarkSource
from occaware.models.landmarks import FacePartNetwork
from occaware.models.network import Network
from occaware.models.single_pass import SinglePassNetwork
from occaware.models.yunet import YuNet

FACE_ALIGNMENT = "face_alignment"

# By `ModelSpec.network`. Each takes the spec, and whether to start from its backbone's pretrained weights.
NETWORKS: dict[str, Callable[[ModelSpec, bool], Network]] = {
    "landmarks": FacePartNetwork,
    "gated_parts": GatedPartsNetwork,
    "single_pass": SinglePassNetwork,
    "yunet": YuNet,
}


def build_network(spec: ModelSpec, pretrained: bool = False) -> Network:
    require_choice("the kind of network", spec.network, NETWORKS)
    return NETWORKS[spec.network](spec, pretrained)


def load_network(checkpoint: Checkpoint) -> Network:
    """In evaluation mode. Nothing is downloaded."""
    try:
        network = build_network(checkpoint.spec)
    except TypeError as error:
        raise OccawareError(f"the checkpoint's architecture is damaged: {first_line(error)}") from None
    try:
        network.load_state_dict(checkpoint.tensors)
    except RuntimeError:
        raise OccawareError("the checkpoint's tensors do not fit the architecture it names") from None
    return network.eval()


def trained_source(name: str) -> LandmarkSource:
    """`face_alignment`, a shipped model's name, or the path of a face part checkpoint."""
    if name == FACE_ALIGNMENT:
        return FaceAlignmentSource(pretrained=True)
    network = load_network(load_checkpoint(name, "face_parts"))
    assert isinstance(network, FacePartNetwork)
    return network
