"""Where a job's data is, and how to read it."""

from dataclasses import dataclass
from pathlib import Path

from occaware.analysis.detection import DETECTORS
from occaware.core.errors import OccawareError, require_choice, require_positive
from occaware.core.facs import au_name


@dataclass
class DataSettings:
    format: str
    path: str | None
    detector: str
    aus: list[str] | None
    fold: int
    stride: int
    people: int
    extra_drawn_people: int
    soft_labels: str | None

    def __post_init__(self) -> None:
        require_choice("data.detector", self.detector, DETECTORS)
        require_choice("data.fold", self.fold, (1, 2, 3))
        require_positive(**{"data.stride": self.stride, "data.people": self.people})
        if self.aus is not None:
            self.aus = sorted({au_name(au) or au_name(f"AU{au}") or au for au in self.aus})
        if self.format == "drawn" and self.path is not None:
            raise OccawareError("data.path needs its format too, such as data=manifest or data=emotionet")

    @property
    def location(self) -> Path:
        if self.path is None:
            raise OccawareError(f"data={self.format} needs data.path=...")
        if not Path(self.path).exists():
            raise OccawareError(f"data.path: no such file or folder: {self.path}")
        return Path(self.path)
