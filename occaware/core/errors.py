"""Errors that a user can act on."""

from collections.abc import Collection


class OccawareError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""


class MediaError(OccawareError):
    """One image or video cannot be used; the others in a job still can."""


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise OccawareError(f"{name} is {value!r}; choose from {', '.join(map(str, choices))}")


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value > 0:
            raise OccawareError(f"{name} must be above 0, not {value}")


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
