"""How well landmarks are placed, and covered parts told from uncovered ones."""

import numpy as np

from occaware.faces.landmarks import part_means
from occaware.facs import COVERED_AT_MOST, PARTS, UNCOVERED_AT_LEAST, Array


def _mean(values: Array) -> float | None:
    return float(values.mean()) if values.size else None


def part_figures(outputs: dict[str, Array]) -> dict[str, float | None]:
    """From per-face `error`, and predicted `visibility` and true `visible` per landmark."""
    truth, flagged = part_means(outputs["visible"], PARTS), part_means(outputs["visibility"], PARTS) < 0.5
    return {
        "landmark_error": _mean(outputs["error"][np.isfinite(outputs["error"])]),
        "covered_flagged": _mean(flagged[truth <= COVERED_AT_MOST + 1e-6]),
        "uncovered_flagged": _mean(flagged[truth >= UNCOVERED_AT_LEAST - 1e-6]),
    }
