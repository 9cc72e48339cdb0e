"""Rebuilding a source of landmarks from its description."""

from typing import Any

from occaware.checkpoint import Checkpoint, load_checkpoint, load_weights
from occaware.face_parts.face_alignment_source import FaceAlignmentSource
from occaware.face_parts.network import FacePartArchitecture, FacePartNetwork

FACE_ALIGNMENT = "face_alignment"
LandmarkSource = FacePartNetwork | FaceAlignmentSource


def empty_source(architecture: dict[str, Any] | None) -> LandmarkSource:
    """None describes face-alignment. Nothing is downloaded."""
    return FacePartNetwork(FacePartArchitecture(**architecture)) if architecture else FaceAlignmentSource()


def load_face_parts(checkpoint: Checkpoint) -> FacePartNetwork:
    network = FacePartNetwork(FacePartArchitecture(**checkpoint.header["architecture"]))
    load_weights(network, checkpoint)
    return network.eval()


def trained_source(name: str) -> LandmarkSource:
    """`face_alignment`, a shipped model's name, or the path of a face part checkpoint."""
    if name == FACE_ALIGNMENT:
        return FaceAlignmentSource(pretrained=True)
    return load_face_parts(load_checkpoint(name, "face_parts"))
