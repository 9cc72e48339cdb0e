"""What a model is and how to feed it. It travels with the weights, as a header of plain values."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from occaware.core.alignment import STANDARD_CHIP, ChipGeometry
from occaware.core.calibration import UNCHANGED, Calibration
from occaware.core.errors import OccawareError, first_line, require_choice, require_positive
from occaware.core.faces import LANDMARK_OUTPUTS, OUTPUTS
from occaware.core.facs import au_name

FORMAT_VERSION = 2
HEADER_KEY = "occaware"
TASKS = ("action_units", "face_parts", "detector", "motion")


@dataclass(frozen=True)
class Normalisation:
    """Of RGB from 0 to 1. A network applies it itself, and so does its export."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


IMAGENET = Normalisation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@dataclass(frozen=True, eq=False)
class ModelSpec:
    task: str
    network: str  # the kind of network, which `architecture` sets up
    architecture: dict[str, Any]
    outputs: tuple[str, ...] = ()  # fields of `ChipOutputs`
    chip: ChipGeometry = STANDARD_CHIP
    normalisation: Normalisation = IMAGENET
    aus: tuple[str, ...] = ()  # in the order of `logits` and `intensities`
    calibration: Calibration | None = None
    brows_need_eyes: bool = False  # a brow lies in its eye's crop, and is lost when that gate shuts
    landmark_model: ModelSpec | None = None  # one of ours that runs inside this network

    def __post_init__(self) -> None:
        require_choice("task", self.task, TASKS)
        require_positive(**{"the chip's size": self.chip.size, "the chip's span": self.chip.span})
        mean, std = self.normalisation.mean, self.normalisation.std
        if not (len(mean) == len(std) == 3 and np.isfinite([mean, std]).all() and min(std) > 0):
            raise OccawareError("the normalisation needs three means, and three deviations above 0")
        for name in self.outputs:
            require_choice("an output", name, OUTPUTS)
        needed = {"action_units": (*LANDMARK_OUTPUTS, "logits"), "face_parts": LANDMARK_OUTPUTS}
        if lacking := [name for name in needed.get(self.task, ()) if name not in self.outputs]:
            raise OccawareError(f"a model for {self.task} needs the output {lacking[0]}")
        if self.task == "action_units":
            self._check_aus()

    def _check_aus(self) -> None:
        count, calibration = len(self.aus), self.calibration
        if not count or len(set(self.aus)) < count or any(au_name(au) != au for au in self.aus):
            raise OccawareError("the AUs must be distinct, and named like AU01")
        if not (
            calibration
            and calibration.weights.shape == (count, len(UNCHANGED))
            and calibration.thresholds.shape == (2, count)
        ):
            raise OccawareError(f"the calibration does not fit the {count} AUs")

    def to_header(self) -> dict[str, Any]:
        calibration = self.calibration and {
            "aware": self.calibration.aware,
            "weights": self.calibration.weights.tolist(),
            "thresholds": self.calibration.thresholds.tolist(),
        }
        landmark_model = self.landmark_model and self.landmark_model.to_header()
        header = asdict(self) | {"calibration": calibration, "landmark_model": landmark_model}
        return {"format": FORMAT_VERSION, **json.loads(json.dumps(header))}  # tuples become lists

    @classmethod
    def from_header(cls, header: object, source: object) -> ModelSpec:
        """Checks a header of any released format. `source` names its file in errors."""
        if not (isinstance(header, dict) and isinstance(header.get("format"), int) and header["format"] > 0):
            raise OccawareError(f"{source}: is not an occaware checkpoint or export")
        if header["format"] > FORMAT_VERSION:
            raise OccawareError(
                f"{source}: has format {header['format']}, newer than this release's {FORMAT_VERSION}; "
                "upgrade occaware"
            )
        try:
            return _parsed(_from_format_1(header) if header["format"] == 1 else header)
        except KeyError as error:
            raise OccawareError(f"{source}: is damaged; its header lacks {error.args[0]}") from None
        except (OccawareError, TypeError, ValueError) as error:
            raise OccawareError(f"{source}: has a damaged header: {first_line(error)}") from None


def _parsed(header: dict[str, Any]) -> ModelSpec:
    chip, normalisation, calibration = header["chip"], header["normalisation"], header["calibration"]
    x, y = chip["centre"]
    if calibration is not None:
        arrays = (np.array(calibration[name], float) for name in ("weights", "thresholds"))
        calibration = Calibration(bool(calibration["aware"]), *arrays)
    return ModelSpec(
        task=header["task"],
        network=str(header["network"]),
        architecture=dict(header["architecture"]),
        outputs=tuple(header["outputs"]),
        chip=ChipGeometry(int(chip["size"]), float(chip["span"]), (float(x), float(y))),
        normalisation=Normalisation(tuple(normalisation["mean"]), tuple(normalisation["std"])),
        aus=tuple(header["aus"]),
        calibration=calibration,
        brows_need_eyes=bool(header["brows_need_eyes"]),
        landmark_model=None if header["landmark_model"] is None else _parsed(header["landmark_model"]),
    )


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one kind of network per task, and trained each with ImageNet's normalisation."""
    require_choice("task", old["task"], TASKS)
    if old["task"] == "motion":
        architecture = {"lmp": old["lmp"], "max_set_size": old.get("max_set_size")}
        return ModelSpec("motion", "lmp_svm", architecture).to_header()
    architecture = old["architecture"]
    header = ModelSpec("face_parts", "landmarks", architecture, LANDMARK_OUTPUTS).to_header()
    if "preprocessing" in old:
        header["chip"] = {name: old["preprocessing"][f"chip_{name}"] for name in header["chip"]}
    if old["task"] == "face_parts":
        return header
    # Its calibration had no terms for what is hidden elsewhere on the face.
    weights = [[*row[:-1], 0, 0, *row[-1:]] for row in old["calibration"]["weights"]]
    gated_by_part = architecture["gate"] != "none" and not architecture["spatial_gates"]
    return header | {
        "task": "action_units",
        "network": "gated_parts",
        "outputs": [*LANDMARK_OUTPUTS, "logits"],
        "aus": old["aus"],
        "calibration": old["calibration"] | {"weights": weights},
        "brows_need_eyes": gated_by_part and not architecture["context"],
        "landmark_model": old["face_parts"] and header | {"architecture": old["face_parts"]},
    }
