"""Arguments that several commands take."""

from pathlib import Path

from occaware.core.errors import OccawareError


def path(text: str) -> Path:
    return Path(text).expanduser()


def require_page(output: Path) -> None:
    if output.suffix.lower() not in (".html", ".htm"):
        raise OccawareError(f"{output}: the output is a web page, so its name must end in .html")
