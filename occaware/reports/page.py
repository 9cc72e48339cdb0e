"""A self-contained HTML page of texts, tables and pictures."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from occaware.core.arrays import Array
from occaware.media.storage import write_text


@dataclass(frozen=True)
class Block:
    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    picture: Image.Image | None = None
    shows_faces: bool = False
    headline: bool = False  # printed in the terminal too
    folded: bool = False


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:.3f}"
    return "–" if value is None else str(value)


def _data_uri(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, "WEBP", quality=88, method=1)
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()


def picture_of(source: Figure | Array) -> Image.Image:
    if not isinstance(source, Figure):
        return Image.fromarray(source)
    buffer = io.BytesIO()
    source.savefig(buffer, format="png", dpi=100, pil_kwargs={"compress_level": 0})
    return Image.open(buffer).convert("RGB")


@dataclass
class Page:
    title: str
    notes: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)

    def write(self, path: Path) -> None:
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        environment.filters.update(cell=cell_text, data_uri=_data_uri)
        write_text(path, environment.get_template("page.html").render(page=self))
