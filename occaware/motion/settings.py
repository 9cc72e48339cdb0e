"""Settings of the motion baseline."""

from dataclasses import dataclass

from occaware.core.errors import OccawareError, require_choice, require_positive

ADAPTED, PLAIN = "adapted", "visible_regions"  # the paper's model, and one SVM on all visible regions


@dataclass
class LMPSettings:
    """Allaert et al.'s lambda, delta, rho, E, M, V and beta, in this order; then ours."""

    patch_percent: float
    overlap: float
    max_distance: float
    min_energy: float
    max_span: int
    run_percent: float
    steps: int
    fps: float
    remove_head_motion: bool

    def __post_init__(self) -> None:
        require_positive(
            **{
                "patch_percent": self.patch_percent,
                "1 - overlap": 1 - self.overlap,
                "steps": self.steps,
                "fps": self.fps,
            }
        )


@dataclass
class MotionModel:
    lmp: LMPSettings
    regions: int
    max_set_size: int | None
    method: str = "best"  # the one that `predict` uses

    def __post_init__(self) -> None:
        require_positive(**{"model.regions": self.regions, "model.max_set_size": self.max_set_size})
        require_choice("model.method", self.method, ("best", ADAPTED, PLAIN))
        if (self.max_set_size or 0) > 10:
            raise OccawareError("model.max_set_size is limited to 10; the paper uses 8")


@dataclass
class Protocol:
    optimistic: bool  # as published: regions are ranked on the clips that are then scored
    folds: int
    repeats: int

    def __post_init__(self) -> None:
        require_positive(**{"protocol.folds - 1": self.folds - 1, "protocol.repeats": self.repeats})
