"""Facial action units from partly covered faces, with what could not be seen."""

from typing import TYPE_CHECKING, Any

from occaware.core.errors import OccawareError

if TYPE_CHECKING:
    from occaware.analysis.analyzer import Analyzer

__all__ = ["Analyzer", "OccawareError"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Lazy, so that `occaware --help` starts at once.
    if name == "Analyzer":
        from occaware.analysis.analyzer import Analyzer

        return Analyzer
    raise AttributeError(f"module 'occaware' has no attribute {name!r}")
