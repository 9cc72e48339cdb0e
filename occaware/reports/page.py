"""A self-contained HTML page of texts, tables and pictures."""

import base64
import io
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from occaware.core.arrays import Array
from occaware.media.storage import refuse_replacing, write_text

# Every release's pages have this line near their start.
_MARK = b"""content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"""
_MARK_WITHIN = 1000


@dataclass(frozen=True)
class Block:
    title: str
    text: str = ""
    table: pd.DataFrame | None = None
    picture: Image.Image | None = None
    shows_faces: bool = False
    headline: bool = False  # printed in the terminal too
    folded: bool = False
    drawing: str | None = None  # from `drawing_of`
    warning: str = ""
    level: int = 2  # of its heading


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


def drawing_of(figure: Figure) -> str:
    """SVG whose text can be edited."""
    buffer = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "occaware"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws it, from its own fonts
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def _svg_uri(drawing: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.encode()).decode()


def require_replaceable(path: Path) -> None:
    """A page replaces only a page of ours."""

    def is_ours(old: Path) -> bool:
        with old.open("rb") as file:
            return _MARK in file.read(_MARK_WITHIN)

    refuse_replacing(path, is_ours, "a page that occaware wrote")


@dataclass
class Page:
    title: str
    notes: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)  # paragraphs

    def write(self, path: Path) -> None:
        require_replaceable(path)
        environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        environment.filters.update(cell=cell_text, data_uri=_data_uri, svg_uri=_svg_uri)
        write_text(path, environment.get_template("page.html").render(page=self))
