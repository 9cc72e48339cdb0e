"""The model and settings that made a predictions table, in a file beside it."""

from pathlib import Path
from typing import Any

from occaware.core.errors import OccawareError
from occaware.media.storage import read_json


def settings_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.settings.json")


def read_settings(table: Path) -> dict[str, Any]:
    """`version`, `model`, `detector`, `fps` and `states`; empty if they were not recorded."""
    if not (path := settings_path(table)).is_file():
        return {}
    try:
        return dict(read_json(path))
    except TypeError, ValueError:
        raise OccawareError(f"{path}: is damaged; delete it to go on without the settings") from None
