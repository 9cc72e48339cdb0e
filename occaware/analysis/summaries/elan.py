"""Events as an ELAN annotation file (EAF 3.0), with a tier for each face and kind of event."""

import mimetypes
import re
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import pandas as pd

# ELAN drops a comment when it saves, so a file that someone has worked on is no longer ours to replace.
_OPENING = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- As written by occaware -->\n'
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def is_untouched_eaf(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_OPENING)) == _OPENING


def eaf_names(inputs: list[str]) -> dict[str, str]:
    """A file name for each input, numbered where two would be the same."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for source in inputs:
        stem = name = (
            re.sub(r"[^\w.-]+", "_", Path(source.replace("\\", "/")).stem)[:60].lstrip(".") or "video"
        )
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names[source] = f"{name}.eaf"
    return names


def eaf_text(video: str, events: pd.DataFrame) -> str:
    """`events` are that video's."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="occaware", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    kind = mimetypes.guess_type(video)[0] or "video/*"
    SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=Path(video).absolute().as_uri(), MIME_TYPE=kind)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(events))
    events = events.reset_index(drop=True)
    times = (1000 * events[["onset", "offset"]].to_numpy()).round().astype(int).ravel()
    order = SubElement(root, "TIME_ORDER")
    for slot in np.argsort(times, kind="stable"):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{slot + 1}", TIME_VALUE=str(times[slot]))
    for (face_id, name), own in events.groupby(["face_id", "event"]):
        face = f"Face {face_id}"
        tier = SubElement(
            root, "TIER", LINGUISTIC_TYPE_REF="event", PARTICIPANT=face, TIER_ID=f"{face} {name}"
        )
        for i, during_speech in zip(own.index, own["during_speech"], strict=True):
            slots = {"TIME_SLOT_REF1": f"ts{2 * i + 1}", "TIME_SLOT_REF2": f"ts{2 * i + 2}"}
            annotation = SubElement(
                SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", slots, ANNOTATION_ID=f"a{i + 1}"
            )
            SubElement(annotation, "ANNOTATION_VALUE").text = (
                f"{name} (speech)" if during_speech else str(name)
            )
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="event", TIME_ALIGNABLE="true")
    indent(root)
    return _OPENING + tostring(root, "unicode") + "\n"
