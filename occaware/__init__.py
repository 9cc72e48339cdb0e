"""Facial action units from partly covered faces, with what could not be seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from occaware.core.errors import OccawareError

if TYPE_CHECKING:
    from occaware.analysis.analyzer import Analyzer
    from occaware.analysis.summaries.summary import Summary, summarize
    from occaware.reports.annotated import draw
    from occaware.reports.timeline import plot_timeline

__all__ = ["Analyzer", "OccawareError", "Summary", "draw", "plot_timeline", "summarize"]
__version__ = "0.3.0"

# Lazy, so that `occaware --help` starts at once.
_HOMES = {
    "Analyzer": "analysis.analyzer",
    "Summary": "analysis.summaries.summary",
    "summarize": "analysis.summaries.summary",
    "draw": "reports.annotated",
    "plot_timeline": "reports.timeline",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"occaware.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'occaware' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
